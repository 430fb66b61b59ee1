package blobstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/store"
)

// followEvery is how far a viewer on another machine is behind a log.
const followEvery = 250 * time.Millisecond

// Follow sends a step's log and transcript as they grow, and the rest when the function that it returns is called.
// What cannot be sent is no reason to lose the step's result: it is left to SendLate.
func (f *Files) Follow(ctx context.Context, lease store.Lease, run string, step int) (finish func()) {
	if f == nil {
		return func() {}
	}
	ctx = context.WithoutCancel(ctx)
	files := f.Home.Step(run, step)
	sent := map[string]int64{files.Log(): 0, files.Transcript(): 0}
	catchUp := func(isWhole bool) (isSent bool) {
		isSent = true
		for path, from := range sent {
			var err error
			sent[path], err = f.sendLog(ctx, lease, run, path, from, isWhole)
			isSent = isSent && err == nil
		}
		return isSent
	}
	// The note outlives this process, and its lock does not. A short step that goes well needs none.
	note := flock.New(filepath.Join(f.Home.Unsent(), fmt.Sprint(run, ".", step)))
	leaveNote := func() {
		// The next machine runs the setup again, and a late log would replace that one's.
		if step != flow.PrepareStep && !note.Locked() && os.MkdirAll(f.Home.Unsent(), home.Private) == nil {
			_ = note.Lock() // Without it, readers are still told that the log is incomplete.
		}
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			case <-time.After(followEvery):
				leaveNote()
				catchUp(false)
			}
		}
	}()
	return func() {
		defer note.Close()
		close(stop)
		<-stopped
		if !catchUp(true) {
			leaveNote()
		} else if note.Locked() {
			_ = os.Remove(note.Path()) // SendLate would find nothing to do, and remove it.
		}
	}
}

// sendLog is send for a file that need not exist, and that stays in the database if the bucket does not take it.
func (f *Files) sendLog(ctx context.Context, lease store.Lease, run, path string, from int64, isWhole bool) (int64, error) {
	to, err := f.send(ctx, lease, run, path, from, isWhole)
	if errors.Is(err, errNotPut) {
		to, err = (&Files{Store: f.Store, Home: f.Home}).send(ctx, lease, run, path, from, isWhole)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) {
		return to, nil
	}
	return to, err
}

// SendLate sends the rest of the logs that Follow could not finish, in this process or an earlier one.
func (f *Files) SendLate(ctx context.Context) (err error) {
	notes, _ := os.ReadDir(f.Home.Unsent()) // Before the first there is no folder.
	for i := 0; i < len(notes) && ctx.Err() == nil && !store.IsOutage(err); i++ {
		run, number, _ := strings.Cut(notes[i].Name(), ".")
		step, stray := strconv.Atoi(number)
		note := flock.New(filepath.Join(f.Home.Unsent(), notes[i].Name()))
		if isLeft, _ := note.TryLock(); isLeft && stray == nil {
			if problem := f.sendRest(ctx, run, step); problem != nil {
				err = errors.Join(err, fmt.Errorf("sending the log of step %d of run %s: %w", step, run, problem))
			} else {
				err = errors.Join(err, os.RemoveAll(note.Path()))
			}
		}
		err = errors.Join(err, note.Close())
	}
	return err
}

// sendRest borrows the lease of whoever has the run now. No other machine has a file of this step.
func (f *Files) sendRest(ctx context.Context, run string, step int) error {
	head, err := f.Store.Head(ctx, run)
	if err == nil && head.Lease.Root != run {
		head, err = f.Store.Head(ctx, head.Lease.Root)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	files := f.Home.Step(run, step)
	for _, path := range []string{files.Log(), files.Transcript()} {
		if err != nil {
			break
		}
		var shared *File
		if shared, err = f.Open(ctx, run, path); errors.Is(err, fs.ErrNotExist) {
			_, err = f.sendLog(ctx, head.Lease, run, path, 0, true)
		} else if err == nil && !shared.IsWhole() {
			_, err = f.sendLog(ctx, head.Lease, run, path, shared.Size(), true)
		}
	}
	return err
}
