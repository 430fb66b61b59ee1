package git

import (
	"context"
	"strconv"
	"strings"
	"time"
)

// log runs git log. The user's settings could have it print signatures among what is asked for.
func (r Repo) log(ctx context.Context, args ...string) (string, error) {
	return r.run(ctx, append([]string{"-c", "log.showSignature=false", "log"}, args...)...)
}

// Between lists the commits that tip has and since lacks, each before its parents.
func (r Repo) Between(ctx context.Context, since, tip string) ([]string, error) {
	out, err := r.run(ctx, "rev-list", "--topo-order", tip, "^"+since, "--")
	return strings.Fields(out), err
}

// Mentioning lists the commits of every branch, here or on a remote, whose message holds some text.
func (r Repo) Mentioning(ctx context.Context, text string) ([]string, error) {
	out, err := r.run(ctx, "rev-list", "--fixed-strings", "--grep", text, "--branches", "--remotes", "--glob", mirroredBranches, "--")
	return strings.Fields(out), err
}

// Revision is a commit that changed a file.
type Revision struct {
	Commit  string    `json:"commit"`
	Author  string    `json:"author"`
	Time    time.Time `json:"time"`
	Subject string    `json:"subject"`
	File    string    `json:"file"`
	// Earlier is the file's name before the commit.
	Earlier string `json:"-"`
}

// Revisions lists the last commits before a tip that changed a file, through renames, newest first.
func (r Repo) Revisions(ctx context.Context, tip, file string, limit int) ([]Revision, error) {
	out, err := r.log(ctx, "--first-parent", "--follow", "--name-status", "-z", "--format=%x01%H%x00%an%x00%at%x00%s",
		"--max-count", strconv.Itoa(limit), tip, "--", file)
	if err != nil {
		return nil, err
	}
	revisions := []Revision{}
	for record := range strings.SplitSeq(out, "\x01") {
		// The four fields of the format are followed by a status and a name. A rename or a copy has a second name.
		fields := strings.Split(strings.TrimSuffix(record, "\x00"), "\x00")
		if len(fields) < 6 {
			continue
		}
		seconds, _ := strconv.ParseInt(fields[2], 10, 64)
		revision := Revision{
			Commit:  fields[0],
			Author:  fields[1],
			Time:    time.Unix(seconds, 0).UTC(),
			Subject: fields[3],
			File:    fields[len(fields)-1],
			Earlier: fields[5],
		}
		// A file that git takes for a copy of another began here.
		if status := strings.TrimSpace(fields[4]); strings.HasPrefix(status, "C") {
			revision.Earlier = revision.File
			return append(revisions, revision), nil
		}
		revisions = append(revisions, revision)
	}
	return revisions, nil
}
