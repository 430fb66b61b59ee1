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

	"sluice/engine/background"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/store"
)

// followEvery is how far a viewer on another machine is behind a log.
const followEvery = 250 * time.Millisecond

// Follow sends a step's log and transcript as they grow, and the rest when the function that it returns is called.
// What cannot be sent is no reason to lose the step's result: it is left to SendLate.
func (f *Files) Follow(ctx context.Context, lease store.Lease, run string, step int) (finish func()) {
	return f.FollowService(ctx, lease, run, step, "")
}

// logFiles names the files of a step, or with a name those of a service that the step started.
func (f *Files) logFiles(run string, step int, service string) home.Step {
	if service != "" {
		return f.Home.Step(run, step).Service(service)
	}
	return f.Home.Step(run, step)
}

// FollowService is Follow for the log of a service that the step started.
func (f *Files) FollowService(ctx context.Context, lease store.Lease, run string, step int, service string) (finish func()) {
	if f == nil {
		return func() {}
	}
	ctx = context.WithoutCancel(ctx)
	files := f.logFiles(run, step, service)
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
	// The note tells SendLate of the step. It outlives this process, and its lock does not. A short step that goes well needs none.
	note := flock.New(filepath.Join(f.Home.Unsent(), strings.TrimSuffix(fmt.Sprint(run, ".", step, ".", service), ".")))
	leaveNote := func() {
		// The next machine runs the setup again, and a late log would replace that machine's.
		if step == flow.PrepareStep || note.Locked() {
			return
		}
		if os.MkdirAll(f.Home.Unsent(), home.Private) == nil {
			_ = note.Lock() // Without it, readers are still told that the log is incomplete.
		}
	}
	follower := background.NewGroup(ctx, f.report)
	follower.Start(background.Loop{
		Name:  "sending a step's log",
		Delay: followEvery,
		Round: background.Every(followEvery, func(context.Context) error {
			leaveNote()
			catchUp(false)
			return nil
		}),
	})
	return func() {
		defer note.Close()
		follower.Stop(nil)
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
func (f *Files) SendLate(ctx context.Context) error {
	notes, _ := os.ReadDir(f.Home.Unsent()) // Before the first note there is no folder.
	var problems error
	for _, note := range notes {
		if ctx.Err() != nil || store.IsOutage(problems) {
			break
		}
		err := f.sendNoted(ctx, note.Name())
		problems = errors.Join(problems, err)
	}
	return problems
}

// sendNoted sends the logs that a note names and removes the note, unless a live process still follows them.
func (f *Files) sendNoted(ctx context.Context, name string) error {
	run, rest, _ := strings.Cut(name, ".")
	number, service, _ := strings.Cut(rest, ".")
	step, notANote := strconv.Atoi(number)
	note := flock.New(filepath.Join(f.Home.Unsent(), name))
	defer note.Close()
	isAbandoned, _ := note.TryLock() // A note that cannot be locked is tried again next time.
	if isAbandoned && notANote == nil {
		if err := f.sendRest(ctx, run, step, service); err != nil {
			return fmt.Errorf("sending the log of step %d of run %s: %w", step, run, err)
		}
		return os.RemoveAll(note.Path())
	}
	return nil
}

// sendRest borrows the lease of whoever has the run now. No other machine has a file of this step.
func (f *Files) sendRest(ctx context.Context, run string, step int, service string) error {
	lease, err := f.leaseOf(ctx, run)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	files := f.logFiles(run, step, service)
	for _, path := range []string{files.Log(), files.Transcript()} {
		var from int64
		shared, err := f.Open(ctx, run, path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case shared.IsWhole():
			continue
		default:
			from = shared.Size()
		}
		if _, err := f.sendLog(ctx, lease, run, path, from, true); err != nil {
			return err
		}
	}
	return nil
}

// leaseOf returns the lease of a run's root.
func (f *Files) leaseOf(ctx context.Context, run string) (store.Lease, error) {
	head, err := f.Store.Head(ctx, run)
	if err != nil || head.Lease.Root == run {
		return head.Lease, err
	}
	root, err := f.Store.Head(ctx, head.Lease.Root)
	return root.Lease, err
}
