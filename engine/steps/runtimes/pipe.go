package runtimes

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"sluice/engine/steps"
)

const (
	// After a step exits, a helper such as tee has this long to pass on what it holds.
	flushTime  = 200 * time.Millisecond
	bufferSize = 256 << 10
)

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// pipe copies what a process prints, as it comes.
// The process is not given the log file itself, since a script's "> /dev/stderr" would then empty its own log.
type pipe struct {
	// input is the process's end, and output is Sluice's.
	input, output *os.File
	to            io.Writer
	// done gets one value when copying has ended: a panic of the writer, or nil.
	done chan error
}

func newPipe(to io.Writer) (*pipe, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	return &pipe{input: input, output: output, to: to, done: make(chan error, 1)}, nil
}

func (p *pipe) close() {
	_ = p.input.Close()
	_ = p.output.Close()
}

// startCopying is called once the process has its own copy of the pipe.
func (p *pipe) startCopying() {
	_ = p.input.Close()
	go func() {
		err := steps.CatchPanic(func() error {
			p.copyTo(p.to)
			return nil
		})
		// The process must not wait for ever on a full pipe.
		if err != nil {
			p.copyTo(io.Discard)
		}
		p.done <- err
	}()
}

// copyTo copies until the pipe closes, or its deadline passes.
func (p *pipe) copyTo(to io.Writer) {
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	for {
		n, err := p.output.Read(buffer[:])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			n = p.drain(buffer[:])
		}
		if n > 0 {
			_, _ = to.Write(buffer[:n]) // A writer that fails has its own way of stopping the process.
		}
		if err != nil {
			return
		}
	}
}

// drain takes what is in the pipe without waiting for a daemon that keeps it open.
func (p *pipe) drain(buffer []byte) (n int) {
	if raw, err := p.output.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) })
	}
	return n
}

// await waits briefly for the pipe to close.
func (p *pipe) await() error {
	_ = p.output.SetReadDeadline(time.Now().Add(flushTime))
	return <-p.done
}
