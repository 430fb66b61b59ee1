package server

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sluice/engine/flow"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/engine/store/storetest"
	"sluice/server/api"
)

// A change writes one file. The check fails on two files that say bad. In a merge, it writes a line to the ledger and waits while the door is shut.
const queued = `mode: autonomous
inputs: {title: {}, text: {}}
nodes:
  write: {run: 'echo "$INPUT_TEXT" > "$INPUT_TITLE.txt"'}
  test:
    needs: write
    check: |
      if [ -e moved ]; then echo >> %[1]s/ledger; while [ -e %[1]s/door ]; do sleep 0.02; done; fi
      %[2]s
      test "$(cat *.txt | grep -c bad)" -lt 2
  gate: {needs: test, approval: Go?}
  land: {needs: gate, merge: main, timeout: "%[3]s"}`

// lineUp has changes, given as title and text, join the queue in order behind a first one, whose check holds them up.
func (s *site) lineUp(extraCheck string, changes ...[2]string) (ids []string) {
	return s.lineUpWithin("1h", extraCheck, changes...)
}

// lineUpWithin gives the merges behind the first a timeout.
func (s *site) lineUpWithin(timeout, extraCheck string, changes ...[2]string) (ids []string) {
	s.project("p", "workflows/first.yaml", fmt.Sprintf(queued, s.dir, extraCheck, "1h"), "workflows/w.yaml", fmt.Sprintf(queued, s.dir, extraCheck, timeout))
	ids = []string{s.start(s.admin, "p", "first", api.NewRun{Inputs: args{"title": "first", "text": "good"}})}
	for _, change := range changes {
		ids = append(ids, s.start(s.admin, "p", "w", api.NewRun{Inputs: args{"title": change[0], "text": change[1]}}))
	}
	s.write("door", "")
	s.change("p", "moved", "")
	for i, run := range ids {
		s.until(run, flow.WaitingApproval)
		s.approve(run)
		s.queue(func(queue []runs.QueuedMerge) bool { return len(queue) == i+1 && queue[0].State == store.Checking })
	}
	return ids
}

func (s *site) queue(isReady func([]runs.QueuedMerge) bool) []runs.QueuedMerge {
	s.t.Helper()
	return await(s, "/projects/p/queue", isReady)
}

func (s *site) openDoor()   { must(0, os.Remove(filepath.Join(s.dir, "door"))) }
func (s *site) rounds() int { return len(must(os.ReadFile(filepath.Join(s.dir, "ledger")))) }

// landed returns the subjects of the changes on main, in order, and checks every tree of its first-parent history.
func (s *site) landed() string {
	for commit := range strings.FieldsSeq(s.git("p", "rev-list", "--first-parent", "main")) {
		if strings.Count(s.git("p", "diff", "4b825dc642cb6eb9a060e54bf8d69288fbee4904", commit, "--", "*.txt"), "+bad") > 1 {
			s.t.Errorf("%s fails its check", commit)
		}
	}
	return strings.Join(strings.Fields(s.git("p", "log", "--reverse", "--topo-order", "--no-merges", "--format=%s", "--grep", "Sluice-Run", "main")), " ")
}

func numbered(count int) (changes [][2]string) {
	for i := range count {
		changes = append(changes, [2]string{fmt.Sprint("c", i), "good"})
	}
	return changes
}

func TestSixteenGoodChangesLandAsOneBatch(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database string) {
		s := newSite(t, onDatabase(database))
		ids := s.lineUp("", numbered(16)...)
		s.openDoor()
		for _, run := range ids[1:] {
			outputs := s.until(run, flow.Succeeded).Nodes["land"].Outputs.(args)
			equal(t, outputs["commit"], any(s.git("p", "rev-parse", "main")))
		}
		equal(t, s.rounds(), 2)
		equal(t, s.git("p", "log", "--first-parent", "--format=%s", "-3"), "Merge a batch of 16 changes\nfirst\nchange")
		equal(t, s.landed(), "first c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 c10 c11 c12 c13 c14 c15")
		equal(t, s.git("p", "status", "--porcelain")+s.git("p", "show", "--format=", "--name-only", "main^2"), "c15.txt")
		equal(t, len(get[[]runs.QueuedMerge](s, "/projects/p/queue")), 0)
	})
}

func TestABatchIsHalvedUntilTheLoserIsFound(t *testing.T) {
	s, changes := newSite(t), numbered(16)
	changes[2][1], changes[10][1], changes[13] = "bad", "bad", [2]string{"c5", "other"}
	ids := s.lineUp("", changes...)[1:]
	s.openDoor()
	contains(t, s.until(ids[10], flow.Failed).Nodes["land"].Reason, "test fails on the change together with main")
	contains(t, s.until(ids[13], flow.Failed).Nodes["land"].Reason, "conflicts with main in c5.txt")
	s.until(ids[15], flow.Succeeded)
	equal(t, s.landed(), "first c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 c11 c12 c14 c15")
	if rounds := s.rounds(); rounds > 8 {
		t.Errorf("it took %d rounds", rounds)
	}
}

func TestTheTimeThatABatchTakesIsNotItsLeaders(t *testing.T) {
	s := newSite(t)
	ids := s.lineUpWithin("10s", "if [ -e c0.txt ] && [ -e slow.txt ]; then sleep 11; exit 1; fi", [2]string{"c0", "good"}, [2]string{"slow", "good"})
	s.openDoor()
	s.until(ids[1], flow.Succeeded)
	equal(t, s.landed(), "first c0")
}

func TestHalfABatchIsNotCheckedWithTheDependenciesOfTheWhole(t *testing.T) {
	s := newSite(t)
	s.commit("p", "project.yaml", "setup: cat requirements.txt > installed || true", "../.gitignore", "installed")
	ids := s.lineUp("if [ -e c0.txt ] && grep -qs broken installed requirements.txt; then exit 1; fi", [2]string{"c0", "good"}, [2]string{"requirements", "broken"})
	s.openDoor()
	s.until(ids[1], flow.Succeeded)
	contains(t, s.until(ids[2], flow.Failed).Nodes["land"].Reason, "test fails on the change together with main")
	equal(t, s.landed(), "first c0")
}

func TestChangesWhoseChecksReadTheirInputsGoAlone(t *testing.T) {
	s := newSite(t)
	ids := s.lineUp(`test -e "$INPUT_TITLE.txt"`, numbered(2)...)
	s.openDoor()
	s.until(ids[2], flow.Succeeded)
	equal(t, s.rounds(), 3)
}

func TestAnInputThatAScriptReadsKeepsChangesApart(t *testing.T) {
	s := newSite(t)
	s.commit("p", "check.sh", `test -e "${INPUT_TITLE:-first}.txt"`)
	ids := s.lineUp("sh .sluice/check.sh", numbered(2)...)
	s.openDoor()
	s.until(ids[2], flow.Succeeded)
	equal(t, s.rounds(), 3)
}

func TestACancelledChangeLeavesItsBatch(t *testing.T) {
	s := newSite(t)
	ids := s.lineUp("", numbered(3)...)
	s.want(http.StatusOK, s.admin, "POST /api/v1/runs/"+ids[0]+"/cancel", nil)
	s.queue(func(queue []runs.QueuedMerge) bool { return len(queue) == 3 && queue[2].CheckedBy == ids[1] })
	s.want(http.StatusOK, s.admin, "POST /api/v1/runs/"+ids[2]+"/cancel", nil)
	s.until(ids[2], flow.Cancelled)
	s.openDoor()
	s.until(ids[3], flow.Succeeded)
	equal(t, s.landed(), "c0 c2")
}

func TestTheQueueKeepsItsOrderAcrossARestart(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database string) {
		s := newSite(t, onDatabase(database))
		ids := s.lineUp("", numbered(5)...)
		s.stop()
		s = s.another(0)
		s.queue(func(queue []runs.QueuedMerge) bool {
			return slices.EqualFunc(queue, ids, func(m runs.QueuedMerge, run string) bool { return m.Run == run && m.State != store.Away })
		})
		s.openDoor()
		s.until(ids[5], flow.Succeeded)
		equal(t, s.landed(), "first c0 c1 c2 c3 c4")
	})
}
