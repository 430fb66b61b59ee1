package blobstore

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"sluice/engine/git"
	"sluice/engine/store"
)

// The content of a snapshot's files in Git LFS travels beside its pack, in a file that is named for the content's id.
const contentSuffix = ".lfs"

// sendContent comes before the pack is sent, so that whoever finds a pack also finds the content that it names.
func (f *Files) sendContent(ctx context.Context, lease store.Lease, root string, mirror *git.Mirror, commit, earlier string) error {
	revisions := []string{commit}
	if earlier != "" {
		revisions = append(revisions, "^"+earlier)
	}
	contents, ids, err := mirror.Repo().UnpublishedContent(ctx, revisions...)
	if err != nil {
		return err
	}
	for _, id := range ids {
		sent, err := f.Open(ctx, root, id+contentSuffix)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err == nil && sent.IsWhole() {
			continue
		}
		if _, err := f.sendAs(ctx, lease, root, id+contentSuffix, contents.Path(id), 0, true); err != nil {
			return err
		}
	}
	return nil
}

// gatherContent stores the content among a run's shared files that this machine lacks.
func (f *Files) gatherContent(ctx context.Context, mirror *git.Mirror, root string, files []store.Chunk) error {
	contents, err := mirror.Repo().LFSStore(ctx)
	if err != nil {
		return err
	}
	for _, listed := range files {
		id, isContent := strings.CutSuffix(listed.Name, contentSuffix)
		if !isContent || !IsSnapshot(listed.Name) || contents.Has(id) {
			continue
		}
		file, err := f.Open(ctx, root, listed.Name)
		if err != nil {
			return err
		}
		// No pack names content that is still on its way.
		if !file.IsWhole() {
			continue
		}
		content := file.Section(0, file.Size())
		err = contents.Add(id, content)
		_ = content.Close() // It was only read.
		if err != nil {
			return err
		}
	}
	return nil
}
