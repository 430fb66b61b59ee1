package launcher

import (
	"encoding/gob"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strconv"
	"syscall"

	"sluice/engine/proc"
	"sluice/engine/sandbox"
)

// A launcher does its work in init, so that any program which can start a step, such as a test, can be one.
func init() {
	if len(os.Args) != 3 || os.Args[1] != flag {
		return
	}
	if err := serve(os.Args[2]); err != nil {
		fmt.Fprintf(os.Stderr, "sluice: %v\n", err)
		os.Exit(exitCannotStart)
	}
	// Unlike os.Exit, this does not make a test binary linger.
	syscall.Exit(0)
}

// serve answers requests until Sluice closes the socket, and then ends every command.
func serve(encodedOptions string) error {
	var options Options
	if err := json.Unmarshal([]byte(encodedOptions), &options); err != nil {
		return fmt.Errorf("reading the launcher's options: %w", err)
	}
	if err := prepareProcess(); err != nil {
		return err
	}
	socket, err := connect(options.Socket)
	if err != nil {
		return err
	}
	// Sluice takes the closing of the socket to mean that all has ended.
	defer socket.Close()
	started := newChildren()
	for {
		files, err := receiveFiles(socket)
		if err != nil {
			break
		}
		go answer(started, files[0], files[1:])
	}
	started.end(options.Signal, options.Grace)
	if options.Mark != proc.NoMark {
		if err := proc.End(options.Mark); err != nil {
			return err
		}
	}
	if options.TempDir == "" {
		return nil
	}
	return sandbox.RemoveAll(options.TempDir)
}

func connect(path string) (*net.UnixConn, error) {
	if path == "" {
		return socketOf(os.Stdin)
	}
	socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: path})
	if err != nil {
		return nil, fmt.Errorf("reaching Sluice, which must run on the same machine as the container: %w", err)
	}
	return socket, nil
}

// answer carries out one request. If it cannot, it closes the request's socket without an answer.
func answer(started *children, socketFile *os.File, files []*os.File) {
	defer closeAll(files)
	socket, err := socketOf(socketFile)
	if err != nil {
		return
	}
	defer socket.Close()
	var r request
	if err := gob.NewDecoder(socket).Decode(&r); err != nil {
		return
	}
	if r.Start != nil {
		exit := started.run(*r.Start, files)
		_ = gob.NewEncoder(socket).Encode(exit) // If Sluice is gone, the launcher is ending.
		return
	}
	file, err := open(r)
	if err != nil {
		return
	}
	defer file.Close()
	_ = sendFiles(socket, file) // Sluice reports a missing answer.
}

func open(r request) (*os.File, error) {
	switch {
	case r.Listen != 0:
		return listen(r.Listen)
	case r.Dial != 0:
		return dial(r.Dial)
	default:
		// It must not block, since a step could have left a pipe there.
		return os.OpenFile(r.Open, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	}
}

func listen(port int) (*os.File, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return nil, fmt.Errorf("listening: %w", err)
	}
	defer listener.Close()
	return listener.File() //nolint:wrapcheck // Only its failure is passed on.
}

// dial tries both addresses of the loopback, since a server that listens on localhost may have taken either.
func dial(port int) (*os.File, error) {
	connection, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		connection, err = net.Dial("tcp", net.JoinHostPort("::1", strconv.Itoa(port)))
	}
	if err != nil {
		return nil, fmt.Errorf("connecting: %w", err)
	}
	defer connection.Close()
	// While nothing listens on a port, the kernel can choose that very port for the connection, which then answers itself.
	if connection.LocalAddr().String() == connection.RemoteAddr().String() {
		_ = connection.(*net.TCPConn).SetLinger(0) // This frees the port at once.
		return nil, syscall.ECONNREFUSED
	}
	return connection.(*net.TCPConn).File() //nolint:wrapcheck // Only its failure is passed on.
}
