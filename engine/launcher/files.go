package launcher

import (
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
)

// mostFiles is how many files one message carries: a request's socket, and a command's input, output and errors.
const mostFiles = 4

var errNoFile = errors.New("the other side sent no file")

// sendFiles sends copies of open files.
func sendFiles(socket *net.UnixConn, files ...*os.File) error {
	descriptors := make([]int, len(files))
	for i, file := range files {
		descriptors[i] = int(file.Fd())
	}
	if _, _, err := socket.WriteMsgUnix([]byte{0}, syscall.UnixRights(descriptors...), nil); err != nil {
		return fmt.Errorf("sending files: %w", err)
	}
	return nil
}

// receiveFiles returns the files of one message, of which there is at least one.
func receiveFiles(socket *net.UnixConn) ([]*os.File, error) {
	rights := make([]byte, syscall.CmsgSpace(4*mostFiles))
	_, size, _, _, err := socket.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return nil, fmt.Errorf("receiving files: %w", err)
	}
	messages, err := syscall.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) != 1 {
		return nil, errNoFile
	}
	descriptors, err := syscall.ParseUnixRights(&messages[0])
	if err != nil || len(descriptors) == 0 {
		return nil, errNoFile
	}
	files := make([]*os.File, len(descriptors))
	for i, descriptor := range descriptors {
		files[i] = os.NewFile(uintptr(descriptor), "received")
	}
	return files, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close() // Nothing was written through these copies.
	}
}

// socketPair returns the two ends of a new socket. The second is for another process.
func socketPair() (*net.UnixConn, *os.File, error) {
	// No process may start between making the descriptors and marking them, or it would inherit them.
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, fmt.Errorf("making a socket: %w", err)
	}
	far := os.NewFile(uintptr(pair[1]), "launcher")
	near, err := socketOf(os.NewFile(uintptr(pair[0]), "launcher"))
	if err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	return near, far, nil
}

// socketOf turns a file into a Unix socket, and closes the file.
func socketOf(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	connection, err := net.FileConn(file)
	if err != nil {
		return nil, fmt.Errorf("opening a socket: %w", err)
	}
	socket, isUnix := connection.(*net.UnixConn)
	if !isUnix {
		return nil, errors.Join(errors.New("the file is no Unix socket"), connection.Close())
	}
	return socket, nil
}
