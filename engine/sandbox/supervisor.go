package sandbox

import (
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"sluice/engine/sandbox/enter"
)

// lingerTime is how long the processes that a step leaves behind have to end by themselves.
const lingerTime = 200 * time.Millisecond

// Supervisor is the first process in a step's namespaces. It starts the step's program, and every process there dies with it.
type Supervisor struct {
	cmd     *exec.Cmd
	reports *net.UnixConn
	// isAlone is set once no other process is left in the namespaces.
	isAlone bool
}

// Wait returns how the step's program ended. Before that, it hands serve a listener for each port that was asked for.
func (s *Supervisor) Wait(serve func(net.Listener)) syscall.WaitStatus {
	report := make([]byte, 4)
	rights := make([]byte, syscall.CmsgSpace(4))
	for {
		size, rightsSize, _, _, err := s.reports.ReadMsgUnix(report, rights)
		if err != nil || size == 0 {
			// The supervisor was killed, or has printed why it could not start the program.
			_ = s.cmd.Wait()
			return s.cmd.ProcessState.Sys().(syscall.WaitStatus)
		}
		if report[0] == enter.ExitReport {
			s.isAlone = report[3] == 0
			return syscall.WaitStatus(report[1]) | syscall.WaitStatus(report[2])<<8
		}
		if listener := listenerIn(rights[:rightsSize]); listener != nil {
			serve(listener)
		}
	}
}

// listenerIn returns the socket that came with a report. It returns nil if Sluice has no descriptor left, and the port then closes.
func listenerIn(rights []byte) net.Listener {
	messages, err := syscall.ParseSocketControlMessage(rights)
	if err != nil || len(messages) != 1 {
		return nil
	}
	descriptors, err := syscall.ParseUnixRights(&messages[0])
	if err != nil || len(descriptors) != 1 {
		return nil
	}
	file := os.NewFile(uintptr(descriptors[0]), "listener")
	defer file.Close()
	listener, _ := net.FileListener(file)
	return listener
}

// Close kills what the step has left running, and returns once it is dead.
func (s *Supervisor) Close() {
	defer s.reports.Close()
	if s.cmd.Process == nil || s.cmd.ProcessState != nil {
		return
	}
	if s.isAlone {
		// The kernel takes a while to undo the mounts, and nothing depends on that.
		go func() { _ = s.cmd.Wait() }()
		return
	}
	_ = s.reports.SetReadDeadline(time.Now().Add(lingerTime))
	_, _ = s.reports.Read(make([]byte, 1)) // The socket closes when the supervisor exits.
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}
