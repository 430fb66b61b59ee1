package server

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gofiber/fiber/v2"

	"sluice/engine/background"
	"sluice/server/api"
)

func TestAFeedGoesOnAfterAPanic(t *testing.T) {
	t.Parallel()
	reports := make(chan string, 1)
	tasks := background.NewGroup(t.Context(), func(_ string, err error) { reports <- err.Error() })
	defer tasks.Stop(nil)
	hasPanicked := false
	begin := make(chan struct{})
	f := (&hub{tasks: tasks}).startFeed(func(_ context.Context, f *feed) error {
		<-begin
		if !hasPanicked {
			hasPanicked = true
			panic("a bug")
		}
		return f.publish(nil, api.ChangeMessage{Changed: true})
	}, 0)
	first := f.pending.Load()
	close(begin)
	contains(t, <-reports, "a bug")
	f.wake.Send()
	<-first.ready
}

func TestAPanicOfAnAdaptedHandlerIsAnInternalError(t *testing.T) {
	t.Parallel()
	s := &Server{log: slog.New(slog.DiscardHandler)}
	app := fiber.New()
	app.Get("/", func(c *fiber.Ctx) error {
		return s.serveHTTP(c, func(http.ResponseWriter, *http.Request) { panic("a bug") })
	})
	response, err := app.Test(httptest.NewRequest(http.MethodGet, "/", nil), -1)
	must(0, err)
	defer response.Body.Close()
	equal(t, response.StatusCode, http.StatusInternalServerError)
	contains(t, string(must(io.ReadAll(response.Body))), internalError, "!a bug")
}
