package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Listed is one path of a tree. What is not regular is a link, a folder or a submodule.
type Listed struct {
	Path, Mode, Blob               string
	Size                           int
	IsRegular, IsSubmodule, isBlob bool
}

func parseListing(listing string) (all []Listed) {
	for _, entry := range splitAtNul(listing) {
		// An entry is "MODE TYPE ID\tPATH". With --long, the size follows the id.
		about, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about)
		listed := Listed{Path: name, Mode: fields[0], Blob: fields[2], IsRegular: strings.HasPrefix(fields[0], "100")}
		listed.isBlob = fields[1] == "blob"
		listed.IsSubmodule = fields[1] == "commit"
		if len(fields) > 3 {
			listed.Size, _ = strconv.Atoi(fields[3]) // A submodule has none.
		}
		all = append(all, listed)
	}
	return all
}

func (r Repo) list(ctx context.Context, args ...string) ([]Listed, error) {
	out, err := r.run(ctx, append([]string{"ls-tree", "-z", "--full-tree"}, args...)...)
	if err != nil {
		return nil, err
	}
	return parseListing(out), nil
}

// ListAll returns every path of an untrusted commit, with its size.
func (r Repo) ListAll(ctx context.Context, commit string) ([]Listed, error) {
	const mostBytes = 64 << 20
	out, isCut, err := r.read(ctx, nil, mostBytes, "ls-tree", "-r", "-z", "--long", "--full-tree", commit)
	if err != nil {
		return nil, err
	}
	if isCut {
		return nil, errors.New("the commit has too many files")
	}
	return parseListing(string(out)), nil
}

// ListFiles returns the names of the files in a folder of a commit; none if it is missing.
func (r Repo) ListFiles(ctx context.Context, commit, dir string) (names []string, err error) {
	// A folder that is a link would otherwise read as empty, and its policies would be lost.
	request := strings.NewReader(commit + ":" + dir + "\n")
	out, _, err := r.read(ctx, request, longestHeader+len(dir)+len(commit), "cat-file", "--batch-check", "--follow-symlinks")
	if err != nil {
		return nil, err
	}
	if bytes.HasSuffix(out, []byte(" missing\n")) {
		return nil, nil
	}
	fields := strings.Fields(string(out))
	if len(fields) != 3 || fields[1] != "tree" {
		return nil, fmt.Errorf("%s is not a folder, or is a link that leads out of the repository", dir)
	}
	entries, err := r.list(ctx, fields[0])
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.isBlob {
			names = append(names, entry.Path)
		}
	}
	return names, nil
}

// Blobs returns the id of each file in a tree or commit, by name.
func (r Repo) Blobs(ctx context.Context, tree string) (map[string]string, error) {
	entries, err := r.list(ctx, "-r", tree)
	if err != nil {
		return nil, err
	}
	blobs := make(map[string]string, len(entries))
	for _, entry := range entries {
		blobs[entry.Path] = entry.Blob
	}
	return blobs, nil
}

// BlobsOn lists the files in each folder of a branch: here, and on the branch of that name from each remote.
func (r Repo) BlobsOn(ctx context.Context, branch string) (byFolder map[string][]string, err error) {
	tips, err := r.tipsOf(ctx, branch)
	if err != nil {
		return nil, err
	}
	byFolder = map[string][]string{}
	seen := map[Listed]bool{}
	for _, tip := range tips {
		entries, err := r.list(ctx, "-r", tip)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !entry.isBlob || seen[entry] {
				continue
			}
			seen[entry] = true
			folder := path.Dir(entry.Path)
			byFolder[folder] = append(byFolder[folder], entry.Blob)
		}
	}
	return byFolder, nil
}

// tipsOf returns the tip of a branch here, and those of the branches of that name from each remote.
func (r Repo) tipsOf(ctx context.Context, branch string) ([]string, error) {
	tips, err := r.run(ctx, "for-each-ref", "--format=%(objectname)",
		"refs/heads/"+branch, "refs/remotes/*/"+branch, mirroredBranches+branch)
	return strings.Fields(tips), err
}

// LastBlobOn returns the file that sorts last by its path in a folder of a branch, here or on a remote, or "".
func (r Repo) LastBlobOn(ctx context.Context, branch, folder string) (string, error) {
	tips, err := r.tipsOf(ctx, branch)
	if err != nil {
		return "", err
	}
	var last Listed
	for _, tip := range slices.Compact(tips) {
		file, err := r.lastFileIn(ctx, tip, folder)
		if err != nil {
			return "", err
		}
		if file.Path > last.Path {
			last = file
		}
	}
	return last.Blob, nil
}

// lastFileIn lists one folder at each level, and so takes no longer when the others fill up.
func (r Repo) lastFileIn(ctx context.Context, commit, folder string) (Listed, error) {
	entries, err := r.list(ctx, commit, "--", folder+"/")
	if err != nil || len(entries) == 0 {
		return Listed{}, err
	}
	last := entries[len(entries)-1]
	switch {
	case last.isBlob:
		return last, nil
	case last.IsSubmodule:
		return Listed{}, nil
	default:
		return r.lastFileIn(ctx, commit, last.Path)
	}
}

// ListTree lists every file, link and submodule of a tree, with no sizes.
func (r Repo) ListTree(ctx context.Context, tree string) ([]Listed, error) {
	return r.list(ctx, "-r", tree)
}
