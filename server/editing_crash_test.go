package server

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"sluice/editor"
)

var errKilled = errors.New("killed")

// killedRepository stops a commit where a kill could: just before its branch moves, or just after.
type killedRepository struct {
	editor.Repository
	lands bool
}

func (k killedRepository) Commit(
	ctx context.Context, parent, branch string, files map[string][]byte, person, message string, before func(string) error,
) (string, error) {
	_, _ = k.Repository.Commit(ctx, parent, branch, files, person, message, func(commit string) error {
		if err := before(commit); err != nil || k.lands {
			return err
		}
		return errKilled
	})
	return "", errKilled
}

func TestACommitThatAKillCutOffIsPushedByItsRetry(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lands         bool
		branch, retry string
	}{
		"before the branch moved": {false, "main", "commit"},
		"and committed again":     {true, "main", "commit"},
		"and pushed":              {true, "main", "push"},
		"on a new branch":         {true, "topic", "commit"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.project("p", "workflows/ci.yaml", commented)
			s.addRemote()
			ann := s.tab(s.admin, ciFile)
			ann.set("description", `"New"`)
			wanted := editor.NewCommit{Version: ann.preview().Version, Message: "Describe it", Branch: c.branch}

			project := must(must(s.Engine.Projects.Registry(t.Context())).Find("p"))
			room, _, err := new(editor.Rooms).Open(t.Context(), "p", killedRepository{s.Engine.Authoring.Repository(project), c.lands}, ciFile)
			must(0, err)
			_, err = room.Commit(t.Context(), editor.Committer{Person: "ann", IsAdmin: true}, wanted)
			equal(t, err, errKilled)

			s.stop()
			s = s.another(0)
			after := s.tab(s.admin, ciFile)
			equal(t, after.view.Unpushed != nil, c.lands)
			if c.lands {
				equal(t, after.view.Changed, c.branch != "main")
			}
			var body any
			if c.retry == "commit" {
				body = wanted
			}
			equal(t, as[editor.Committed](after.post(http.StatusOK, c.retry, body)).Pushed, true)
			contains(t, s.git("remote.git", "show", c.branch+":"+ciFile), "description: New")
			equal(t, s.git("remote.git", "rev-list", "--count", c.branch), "2")
			equal(t, len(get[struct{ Items []any }](s, "/audit?type=file_committed").Items), 1)
		})
	}
}
