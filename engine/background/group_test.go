package background

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"
)

func newTestGroup(t *testing.T) (*Group, chan string) {
	reports := make(chan string, 10)
	group := NewGroup(t.Context(), func(name string, err error) { reports <- name + ": " + err.Error() })
	t.Cleanup(func() { group.Stop(nil) })
	return group, reports
}

func TestALoopGoesOnAfterAnErrorAndAfterAPanic(t *testing.T) {
	group, reports := newTestGroup(t)
	wake := NewSignal()
	rounds, hasFinished := 0, false
	group.Start(Loop{Name: "counting", Wake: wake, Finish: func() { hasFinished = true }, Round: func(context.Context) (time.Duration, error) {
		rounds++
		wake.Send()
		switch rounds {
		case 1:
			return time.Hour, errors.New("too early")
		case 2:
			panic("a bug")
		default:
			return Done, nil
		}
	}})
	group.Wait()
	if got := <-reports + "; " + <-reports; got != "counting: too early; counting: internal error: a bug" || rounds != 3 || !hasFinished {
		t.Errorf("%d rounds, finished: %v, reported: %s", rounds, hasFinished, got)
	}
}

func TestAPanicOfATaskIsReported(t *testing.T) {
	group, reports := newTestGroup(t)
	group.Go("driving", func(context.Context) error { panic("a bug") })
	if got := <-reports; got != "driving: internal error: a bug" {
		t.Error(got)
	}
}

func TestAPanicKeepsItsStack(t *testing.T) {
	caught, _ := errors.AsType[*PanicError](Safely(func() error { panic("a bug") }))
	if !strings.Contains(string(caught.Stack), "TestAPanicKeepsItsStack") {
		t.Errorf("%s", caught.Stack)
	}
}

func TestStoppingEndsChildrenAndReportsNothing(t *testing.T) {
	group, reports := newTestGroup(t)
	child, cause := group.Child(), errors.New("closing")
	var seen error
	child.Go("waiting", func(ctx context.Context) error {
		seen = Sleep(ctx, time.Hour, nil)
		return seen
	})
	group.Stop(cause)
	child.Wait()
	if !errors.Is(seen, cause) || len(reports) > 0 {
		t.Errorf("the task saw %v, and %d errors were reported", seen, len(reports))
	}
}
