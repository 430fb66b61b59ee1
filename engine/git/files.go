package git

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

// longestHeader bounds the line with which an answer of cat-file starts. It holds an id, a type and a size.
const longestHeader = 128

// ReadFile returns up to limit bytes of a file in a commit. It follows links that stay within the commit.
func (r Repo) ReadFile(ctx context.Context, commit, name string, limit int) ([]byte, error) {
	if strings.ContainsAny(name, "\r\n") {
		return nil, fmt.Errorf("%q has a line break in its name", name)
	}
	request := strings.NewReader(commit + ":" + name + "\n")
	out, _, err := r.read(ctx, request, longestHeader+limit, "cat-file", "--batch", "--follow-symlinks")
	if err != nil {
		return nil, err
	}
	header, content, _ := bytes.Cut(out, []byte("\n"))
	if bytes.HasSuffix(header, []byte(" missing")) {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	fields := strings.Fields(string(header))
	if len(fields) != 3 || fields[1] != "blob" {
		return nil, fmt.Errorf("%s is not a file, or is a link that leads out of the repository", name)
	}
	size, err := strconv.Atoi(fields[2])
	if err != nil {
		return nil, fmt.Errorf("reading the size of %s: %w", name, err)
	}
	return content[:min(size, limit, len(content))], nil
}
