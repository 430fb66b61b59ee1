package git

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
)

// FindObjects returns the repository that dir is in, which may be bare, for reading its objects as they are stored.
func FindObjects(ctx context.Context, dir string) (Repo, error) {
	gitDir, err := Repo{}.run(ctx, "-C", dir, "rev-parse", "--absolute-git-dir")
	if says(err, "not a git repository") {
		return Repo{}, ErrNoRepository
	}
	if err != nil {
		return Repo{}, err
	}
	// A replace ref would let one commit pass for another.
	return Repo{GitDir: gitDir, WorkTree: gitDir, variables: []string{"GIT_NO_REPLACE_OBJECTS=1", "GIT_GRAFT_FILE=/dev/null"}}, nil
}

// StreamObjects passes the content of each object to read, whatever its size.
func (r Repo) StreamObjects(ctx context.Context, ids []string, read func(id string, content *io.LimitedReader) error) error {
	if len(ids) == 0 {
		return nil
	}
	out, in := io.Pipe()
	defer out.Close()
	go func() {
		in.CloseWithError(r.stream(ctx, lineSeparated(ids), in, "cat-file", "--batch=%(objectsize)"))
	}()
	answers := bufio.NewReader(out)
	for _, id := range ids {
		content := &io.LimitedReader{R: answers}
		if _, err := fmt.Fscanf(answers, "%d\n", &content.N); err != nil {
			return fmt.Errorf("reading object %s: %w", id, err)
		}
		if err := read(id, content); err != nil {
			return err
		}
		if _, err := answers.Discard(int(content.N) + len("\n")); err != nil {
			return fmt.Errorf("reading object %s: %w", id, err)
		}
	}
	return nil
}

// ReadObjects passes the content of each object to read, or nil for one that is larger than limit.
func (r Repo) ReadObjects(ctx context.Context, ids []string, limit int, read func(id string, content []byte) error) error {
	return r.StreamObjects(ctx, ids, func(id string, from *io.LimitedReader) error {
		if from.N > int64(limit) {
			return read(id, nil)
		}
		content := make([]byte, from.N)
		if _, err := io.ReadFull(from, content); err != nil {
			return fmt.Errorf("reading object %s: %w", id, err)
		}
		return read(id, content)
	})
}

// ReadObject is ReadObjects for one object. An object that is larger than limit is an error.
func (r Repo) ReadObject(ctx context.Context, id string, limit int) (content []byte, err error) {
	err = r.ReadObjects(ctx, []string{id}, limit, func(_ string, read []byte) error {
		content = read
		if content == nil {
			return fmt.Errorf("object %s is larger than the limit of %d MB", id, limit>>20)
		}
		return nil
	})
	return content, err
}

// WriteObject stores a commit or a blob with exactly these bytes.
func (r Repo) WriteObject(ctx context.Context, kind string, content []byte) (string, error) {
	id, _, err := r.read(ctx, bytes.NewReader(content), longestHeader, "hash-object", "-w", "--no-filters", "-t", kind, "--stdin")
	return strings.TrimSpace(string(id)), err
}
