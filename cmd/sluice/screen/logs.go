package screen

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"sluice/engine/runs"
)

// LogOpener opens a log from an offset, which counts from the end if it is negative.
type LogOpener func(log runs.Log, offset int64) (*runs.Content, error)

// Logs prints the logs of a run's attempts.
type Logs struct {
	screen, notes *Screen
	out           *bufio.Writer
	opener        LogOpener
	// node is the one that was asked for. Its own logs are printed bare.
	node   string
	json   *JSONList
	follow bool
	open   []*openLog
	buffer []byte
}

type openLog struct {
	runs.Log
	offset int64
	begun  bool
}

// NewLogs returns a printer to out, which writes to s. Notes on attempts go to notes.
func NewLogs(s, notes *Screen, out *bufio.Writer, opener LogOpener, node string, asJSON, follow bool) *Logs {
	l := &Logs{
		screen: s,
		notes:  notes,
		out:    out,
		opener: opener,
		node:   node,
		follow: follow && !asJSON,
		buffer: make([]byte, 256<<10),
	}
	if asJSON {
		l.json = &JSONList{Writer: out}
	}
	return l
}

// Begin adds the log of an attempt that has started.
func (l *Logs) Begin(log runs.Log) {
	// A workspace that is made a second time starts its log afresh.
	if log.Attempt == 0 {
		l.open = slices.DeleteFunc(l.open, func(other *openLog) bool { return other.Is(log) })
	}
	l.open = append(l.open, &openLog{Log: log})
}

// End says that a log is complete. Unless logs are followed, they are all printed by Close, in the order that they began.
func (l *Logs) End(ended runs.Log) error {
	if !l.follow {
		return nil
	}
	i := slices.IndexFunc(l.open, func(log *openLog) bool { return log.Is(ended) })
	if i < 0 {
		return nil
	}
	log := l.open[i]
	l.open = slices.Delete(l.open, i, i+1)
	return l.print(log, true)
}

// CatchUp prints what running steps have added.
func (l *Logs) CatchUp() error {
	if !l.follow {
		return nil
	}
	return l.printOpen(false)
}

func (l *Logs) printOpen(complete bool) error {
	for _, log := range l.open {
		if err := l.print(log, complete); err != nil {
			return err
		}
	}
	return nil
}

// Close prints all that is left. It ends a JSON list after an error too.
func (l *Logs) Close() error {
	err := l.printOpen(true)
	if l.json != nil {
		l.json.Close()
	}
	return err
}

func (l *Logs) print(log *openLog, complete bool) error {
	file, err := l.opener(log.Log, log.offset)
	if err != nil {
		return err
	}
	defer file.Close()
	switch {
	case file.Length == 0 && (l.json == nil || log.Attempt == 0 || log.Service != ""):
		return nil
	case l.json != nil:
		return l.printJSON(log, file)
	case log.Name() == l.node || log.Service != "":
		if !log.begun && (log.Visit > 1 || log.Attempt > 1) {
			_ = l.out.Flush() // Its error stays for the last Flush.
			l.notes.Printf("%s\n", l.notes.paint(faint, fmt.Sprintf("── visit %d, attempt %d", log.Visit, log.Attempt)))
		}
		copied, err := io.Copy(l.out, file)
		log.offset += copied
		log.begun = true
		return printError(err)
	default:
		return l.printLines(log, file, complete)
	}
}

// printLines holds back a last line that is still being written, so that two steps' lines never mix.
func (l *Logs) printLines(log *openLog, file io.Reader, complete bool) error {
	name := log.Name()
	if log.Visit > 1 {
		name += fmt.Sprint(" visit ", log.Visit)
	}
	if log.Attempt > 1 {
		name += fmt.Sprint(" attempt ", log.Attempt)
	}
	prefix := l.screen.paint(cyan, safe(name)+" |") + " "
	reader := bufio.NewReaderSize(file, 64<<10)
	// midLine is set within a line that is longer than the buffer.
	midLine := false
	for {
		line, err := reader.ReadSlice('\n')
		atEnd := errors.Is(err, io.EOF)
		if atEnd && !midLine && (len(line) == 0 || !complete) {
			return nil
		}
		if err != nil && !atEnd && !errors.Is(err, bufio.ErrBufferFull) {
			return fmt.Errorf("reading the log of %s: %w", name, err)
		}
		if !midLine {
			_, _ = l.out.WriteString(prefix)
		}
		log.offset += int64(len(line))
		midLine = err != nil
		if _, err := l.out.Write(line); err != nil {
			return printError(err)
		}
		if atEnd {
			return printError(l.out.WriteByte('\n'))
		}
	}
}

// printJSON writes the log's text in pieces, so that its size costs no memory.
func (l *Logs) printJSON(log *openLog, file io.Reader) error {
	head, err := json.Marshal(log.Log)
	if err != nil {
		return fmt.Errorf("encoding a log: %w", err)
	}
	l.json.separate()
	_, _ = fmt.Fprintf(l.out, `%s,"text":"`, head[:len(head)-1])
	err = l.printEscaped(file)
	_, _ = l.out.WriteString(`"}`)
	return err
}

// printEscaped writes a file as the inside of a JSON string.
func (l *Logs) printEscaped(file io.Reader) error {
	// held counts the bytes of a character that the last read has cut in two.
	held := 0
	for {
		n, err := io.ReadFull(file, l.buffer[held:])
		piece := l.buffer[:held+n]
		end := len(piece)
		if err == nil {
			end = endOfWholeRunes(piece)
		}
		quoted, _ := json.Marshal(string(piece[:end])) // Every string can be encoded.
		_, _ = l.out.Write(quoted[1 : len(quoted)-1])
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading a log: %w", err)
		}
		held = copy(l.buffer, piece[end:])
	}
}

// endOfWholeRunes returns the length of a full buffer without its last character, if that is incomplete.
func endOfWholeRunes(piece []byte) int {
	end := len(piece)
	for back := 1; back < utf8.UTFMax; back++ {
		if start := len(piece) - back; utf8.RuneStart(piece[start]) && !utf8.FullRune(piece[start:]) {
			end = start
		}
	}
	return end
}
