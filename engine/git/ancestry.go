package git

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// BranchesWith lists the branches that have a commit in their history, of those that one of some globs may cover.
// In a user's repository, origin's branches count as they were last seen.
func (r Repo) BranchesWith(ctx context.Context, commit string, globs []string) (branches []string, err error) {
	folders := []string{r.BranchRef("")}
	if !r.isMirror {
		folders = append(folders, Tracking("origin", ""))
	}
	args := []string{"for-each-ref", "--format=%(refname)", "--contains", commit, "--"}
	for _, folder := range folders {
		for _, glob := range globs {
			args = append(args, folder+fixedPart(glob))
		}
	}
	out, err := r.run(ctx, args...)
	if err != nil {
		return nil, err
	}
	for ref := range strings.FieldsSeq(out) {
		for _, folder := range folders {
			if branch, isInFolder := strings.CutPrefix(ref, folder); isInFolder {
				branches = append(branches, branch)
			}
		}
	}
	return branches, nil
}

// fixedPart returns a name as it is, and of a glob the folders before its first wildcard.
func fixedPart(glob string) string {
	wildcard := strings.IndexAny(glob, `*?[{\`)
	if wildcard < 0 {
		return glob
	}
	return glob[:strings.LastIndex(glob[:wildcard], "/")+1]
}

// TagsAt lists the tags of a commit, the highest version first.
func (r Repo) TagsAt(ctx context.Context, commit string) ([]string, error) {
	out, err := r.run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "--sort=-version:refname", "--points-at", commit, tagRefs)
	return strings.Fields(strings.ToValidUTF8(out, "\uFFFD")), err
}

// CommitSummary is a commit as a list shows it.
type CommitSummary struct {
	Commit  string    `json:"commit"`
	Author  string    `json:"author"`
	Time    time.Time `json:"time"`
	Subject string    `json:"subject"`
	Tree    string    `json:"-"`
}

// Summary describes one commit.
func (r Repo) Summary(ctx context.Context, commit string) (CommitSummary, error) {
	all, err := r.summaries(ctx, 1, commit)
	if err != nil {
		return CommitSummary{}, err
	}
	if len(all) == 0 {
		return CommitSummary{}, fmt.Errorf("the repository has no commit %.12s", commit)
	}
	return all[0], nil
}

// SummariesBetween describes up to limit of the commits that tip has and since lacks, newest first. It also counts them all.
func (r Repo) SummariesBetween(ctx context.Context, since, tip string, limit int) (some []CommitSummary, count int, err error) {
	some, err = r.summaries(ctx, limit, tip, "^"+since)
	if err != nil || len(some) < limit {
		return some, len(some), err
	}
	out, err := r.run(ctx, "rev-list", "--count", tip, "^"+since, "--")
	count, _ = strconv.Atoi(out) // Git prints a number, or fails.
	return some, count, err
}

func (r Repo) summaries(ctx context.Context, limit int, revisions ...string) ([]CommitSummary, error) {
	const fieldCount = 5
	args := []string{"--format=%H%x00%T%x00%ct%x00%an%x00%s", "--encoding=UTF-8", "--max-count", strconv.Itoa(limit)}
	out, err := r.log(ctx, slices.Concat(args, revisions, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	all := []CommitSummary{}
	for line := range strings.Lines(out) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), "\x00", fieldCount)
		if len(fields) < fieldCount {
			continue
		}
		seconds, _ := strconv.ParseInt(fields[2], 10, 64) // A commit without a date is from the beginning of time.
		all = append(all, CommitSummary{
			Commit:  fields[0],
			Tree:    fields[1],
			Time:    time.Unix(seconds, 0).UTC(),
			Author:  fields[3],
			Subject: fmt.Sprintf("%.300s", fields[4]),
		})
	}
	return all, nil
}
