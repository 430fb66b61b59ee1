package launcher

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"
)

const (
	// answerTime is how long a launcher may take to hand over a file.
	answerTime = 30 * time.Second
	// A launcher runs beside code that is not trusted, so the size of its answer is bounded.
	longestAnswer = 64 << 10
)

// ErrGone says that the launcher ended before it answered.
var ErrGone = errors.New("the launcher has ended")

// Client is Sluice's end of the socket to a launcher. It is safe for concurrent use.
type Client struct{ socket *net.UnixConn }

// NewClient returns the client of a launcher that has connected to Options.Socket.
func NewClient(socket *net.UnixConn) *Client { return &Client{socket: socket} }

// NewPair returns a client, and the input that its launcher must be started with. The caller closes that file afterwards.
func NewPair() (*Client, *os.File, error) {
	near, far, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	return &Client{socket: near}, far, nil
}

// Close has the launcher end its commands and exit. It reports whether that happened within a time.
func (c *Client) Close(within time.Duration) (hasEnded bool) {
	defer c.socket.Close()
	// These fail only if the launcher is gone, which the read finds out too.
	_ = c.socket.CloseWrite()
	_ = c.socket.SetReadDeadline(time.Now().Add(within))
	_, err := c.socket.Read(make([]byte, 1))
	return err != nil && !errors.Is(err, os.ErrDeadlineExceeded)
}

// send sends a request with its files, and returns the socket on which the answer comes.
func (c *Client) send(r request, files ...*os.File) (*net.UnixConn, error) {
	near, far, err := socketPair()
	if err != nil {
		return nil, err
	}
	err = sendFiles(c.socket, append([]*os.File{far}, files...)...)
	_ = far.Close() // The launcher has its own copy.
	if err == nil {
		err = gob.NewEncoder(near).Encode(r)
	}
	if err != nil {
		_ = near.Close()
		return nil, fmt.Errorf("%w: %w", ErrGone, err)
	}
	return near, nil
}

// fetchFile sends a request whose answer is an open file.
func (c *Client) fetchFile(r request) (*os.File, error) {
	answer, err := c.send(r)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	_ = answer.SetReadDeadline(time.Now().Add(answerTime)) // It fails only on a closed socket.
	files, err := receiveFiles(answer)
	if err != nil {
		return nil, err
	}
	closeAll(files[1:])
	return files[0], nil
}

// Listen opens a TCP port on the launcher's loopback.
func (c *Client) Listen(port int) (net.Listener, error) {
	file, err := c.fetchFile(request{Listen: port})
	if err != nil {
		return nil, fmt.Errorf("port %d could not be opened: %w", port, err)
	}
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, fmt.Errorf("port %d could not be opened: %w", port, err)
	}
	return listener, nil
}

// Dial connects to a TCP port of the launcher's loopback.
func (c *Client) Dial(port int) (net.Conn, error) {
	file, err := c.fetchFile(request{Dial: port})
	if err != nil {
		return nil, fmt.Errorf("port %d does not answer: %w", port, err)
	}
	defer file.Close()
	connection, err := net.FileConn(file)
	if err != nil {
		return nil, fmt.Errorf("port %d does not answer: %w", port, err)
	}
	return connection, nil
}

// Stat describes the file that the launcher finds at a path.
func (c *Client) Stat(path string) (os.FileInfo, error) {
	file, err := c.fetchFile(request{Open: path})
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	defer file.Close()
	return file.Stat()
}

// Process is a command that a launcher was asked to start.
type Process struct{ answer *net.UnixConn }

// Start starts a command with the given input, output and errors. The caller must wait for it.
func (c *Client) Start(command Command, stdin, stdout, stderr *os.File) (*Process, error) {
	answer, err := c.send(request{Start: &command}, stdin, stdout, stderr)
	if err != nil {
		return nil, err
	}
	return &Process{answer: answer}, nil
}

// Wait returns how the command ended, or ErrGone.
func (p *Process) Wait() (exit Exit, err error) {
	defer p.answer.Close()
	if err := gob.NewDecoder(io.LimitReader(p.answer, longestAnswer)).Decode(&exit); err != nil {
		return exit, ErrGone
	}
	return exit, nil
}
