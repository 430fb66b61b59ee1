package runs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
)

// Content is a part of a file.
type Content struct {
	io.Reader
	io.Closer
	// Length is that of the part, and Size that of the whole.
	Length, Size int64
}

func contentOf(file *os.File, offset, length int64) (*Content, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	offset, length = within(info.Size(), offset, length)
	return &Content{io.NewSectionReader(file, offset, length), file, length, info.Size()}, nil
}

// within fits a part into a file of some size. A negative offset counts from the end, and length 0 is all the rest.
func within(size, offset, length int64) (int64, int64) {
	if offset < 0 {
		offset = max(0, size+offset)
	}
	return offset, min(max(0, size-offset), cmp.Or(length, size))
}

// sharedContent is contentOf for a file that another machine has written.
func (svc *Service) sharedContent(ctx context.Context, run, path string, offset, length int64) (*Content, error) {
	file, err := svc.Files.Open(ctx, run, path)
	if err != nil {
		return nil, err
	}
	offset, length = within(file.Size(), offset, length)
	part := file.Section(offset, length)
	return &Content{part, part, length, file.Size()}, nil
}
