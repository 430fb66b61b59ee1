package blobstore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/store"
)

// Snapshots travel as git packs under their root run, and never go to the project's remote, where others could read unreviewed work.
const packSuffix = ".pack"

// IsSnapshot tells the packs and their content in Git LFS, among a run's shared files, from its logs and artifacts.
func IsSnapshot(name string) bool {
	return (strings.HasSuffix(name, packSuffix) || strings.HasSuffix(name, contentSuffix)) && !strings.Contains(name, "/")
}

// SendSnapshot stores what a commit has beyond the remote's branches and an earlier snapshot.
func (f *Files) SendSnapshot(ctx context.Context, lease store.Lease, root string, mirror *git.Mirror, commit, earlier string) error {
	if f == nil || mirror == nil {
		return nil
	}
	if err := f.sendPack(ctx, lease, root, mirror, commit, earlier); err != nil {
		return fmt.Errorf("storing a snapshot for the other machines: %w", err)
	}
	return nil
}

func (f *Files) sendPack(ctx context.Context, lease store.Lease, root string, mirror *git.Mirror, commit, earlier string) error {
	path := filepath.Join(f.Home.Run(root), "snapshot-"+commit+packSuffix)
	defer os.RemoveAll(path)
	if err := os.MkdirAll(filepath.Dir(path), home.Private); err != nil {
		return err
	}
	if err := f.sendContent(ctx, lease, root, mirror, commit, earlier); err != nil {
		return err
	}
	if err := mirror.WritePack(ctx, path, commit, earlier); err != nil {
		return err
	}
	_, err := f.send(ctx, lease, root, path, 0, true)
	return err
}

// Gather sees to it that this machine's copy of a remote project has some trees or commits of a run.
func (f *Files) Gather(ctx context.Context, mirror *git.Mirror, run string, objects ...string) error {
	if f == nil || mirror == nil || mirror.HasWhole(ctx, objects...) {
		return nil
	}
	// The snapshots may be all that is missing, and then the remote need not answer.
	fetchErr := mirror.Fetch(ctx)
	head, err := f.Store.Head(ctx, run)
	if err != nil {
		return err
	}
	unpackErr := f.unpackAll(ctx, mirror, head.Lease.Root)
	if mirror.HasWhole(ctx, objects...) {
		return nil
	}
	return errors.Join(errors.New("this machine cannot get the run's files"), fetchErr, unpackErr)
}

func (f *Files) unpackAll(ctx context.Context, mirror *git.Mirror, root string) error {
	files, err := f.Store.FirstChunks(ctx, root)
	if err != nil {
		return err
	}
	// The content comes first, so that a snapshot which is here has its content too.
	if err := f.gatherContent(ctx, mirror, root, files); err != nil {
		return err
	}
	for _, file := range files {
		if !IsSnapshot(file.Name) || !strings.HasSuffix(file.Name, packSuffix) {
			continue
		}
		if err := f.unpack(ctx, mirror, root, file.Name); err != nil {
			return err
		}
	}
	return nil
}

func (f *Files) unpack(ctx context.Context, mirror *git.Mirror, root, name string) error {
	file, err := f.Open(ctx, root, name)
	if err != nil {
		return err
	}
	pack := file.Section(0, file.Size())
	defer pack.Close()
	return mirror.ReadPack(ctx, pack)
}
