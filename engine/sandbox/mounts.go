package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"sluice/engine/sandbox/enter"
)

// mounts returns the orders that build the step's file system. It starts empty, and gets what is granted at its real path.
func (b *Sandbox) mounts() ([]enter.Order, error) {
	overlays, err := b.overlays()
	if err != nil {
		return nil, err
	}
	// Of two mounts at one path, the later is on top.
	orders := slices.Concat(b.covers(), b.ownMounts(), b.binds(), overlays, b.links())
	// A folder is mounted before what is in it.
	slices.SortStableFunc(orders, func(first, second enter.Order) int { return cmp.Compare(first.Text, second.Text) })
	orders = slices.Insert(orders, 0, enter.Order{Kind: enter.NewRoot, Text: "/"})
	return append(orders, enter.Order{Kind: enter.SealRoot, Text: resolved(cmp.Or(b.policy.Start, b.policy.Dir))}), nil
}

// ownMounts returns what every step has for itself.
func (b *Sandbox) ownMounts() []enter.Order {
	temporary := []string{filepath.Join(resolved(b.policy.Scratch), "tmp")}
	orders := []enter.Order{
		{Kind: enter.Processes, Text: "/proc"},
		{Kind: enter.Terminals, Text: "/dev/pts"},
		{Kind: enter.Temporary, Text: "/dev/shm"},
		// These are on disk, since builds put more in them than memory holds.
		{Kind: enter.BindWritable, Text: "/tmp", Sources: temporary},
		{Kind: enter.BindWritable, Text: "/var/tmp", Sources: temporary},
		// Landlock picks what may be read here. One mount is quicker than one for each file.
		{Kind: enter.BindReadOnly, Text: "/etc", Sources: []string{"/etc"}},
	}
	for path, target := range deviceLinks {
		orders = append(orders, enter.Order{Kind: enter.Link, Text: path, Sources: []string{target}})
	}
	for _, path := range b.temporaryFolders {
		orders = append(orders, enter.Order{Kind: enter.Temporary, Text: path})
	}
	return orders
}

// binds returns a mount for each grant that no other grant takes in.
func (b *Sandbox) binds() (orders []enter.Order) {
	var bound []grant
	for _, g := range b.sortedGrants() {
		isBound := slices.ContainsFunc(bound, func(outer grant) bool { return outer.opens(g.path) && (outer.write || !g.write) })
		isOwn := Contains("/proc", g.path) || Contains("/dev/pts", g.path) || Contains("/etc", g.path) && !g.write
		if isBound && !b.isInTemporaryFolder(g.path) || isOwn || g.isCache || !g.opens(g.path) {
			continue
		}
		bound = append(bound, g)
		kind := enter.BindReadOnly
		if g.write {
			kind = enter.BindWritable
		}
		orders = append(orders, enter.Order{Kind: kind, Text: g.path, Sources: []string{g.path}})
	}
	for _, path := range b.readOnlyMounts {
		orders = append(orders, enter.Order{Kind: enter.BindReadOnly, Text: path, Sources: []string{path}})
	}
	return orders
}

func (b *Sandbox) isInTemporaryFolder(path string) bool {
	return slices.ContainsFunc(b.temporaryFolders, func(folder string) bool { return Contains(folder, path) })
}

// sortedGrants returns the grants, outermost first. The root cannot be mounted over, so a grant of it becomes one for each entry.
func (b *Sandbox) sortedGrants() (grants []grant) {
	for _, g := range b.grants {
		if g.path != "/" {
			grants = append(grants, g)
			continue
		}
		entries, _ := os.ReadDir("/") // What Sluice cannot list stays closed.
		for _, entry := range entries {
			if entry.Type()&os.ModeSymlink == 0 {
				grants = append(grants, grant{path: "/" + entry.Name(), write: g.write, except: g.except})
			}
		}
	}
	slices.SortStableFunc(grants, func(first, second grant) int { return cmp.Compare(first.path, second.path) })
	return grants
}

// covers hides what is closed within a granted folder.
// It also covers a workspace that is shown only in parts, so that writing to the rest fails.
func (b *Sandbox) covers() (orders []enter.Order) {
	closed := []string{resolved(b.policy.Workspace)}
	// In the step's own /tmp, the folders that lead to its workspace could otherwise be written.
	for _, path := range []string{b.policy.State, b.policy.Pools} {
		if Contains("/tmp", path) || Contains("/var/tmp", path) {
			closed = append(closed, path)
		}
	}
	for _, g := range b.grants {
		for _, path := range g.except {
			if path != g.path && Contains(g.path, path) && !slices.Contains(closed, path) {
				closed = append(closed, path)
			}
		}
	}
	for _, path := range closed {
		info, err := os.Stat(path)
		switch {
		case err != nil || slices.ContainsFunc(b.grants, func(g grant) bool { return g.opens(path) }):
		case info.IsDir():
			orders = append(orders, enter.Order{Kind: enter.Hide, Text: path})
		default:
			orders = append(orders, enter.Order{Kind: enter.BindReadOnly, Text: path, Sources: []string{os.DevNull}})
		}
	}
	return orders
}

// links makes again the links by which tools find what is granted, such as /bin.
func (b *Sandbox) links() (orders []enter.Order) {
	var paths []string
	for _, g := range b.grants {
		paths = append(paths, g.via...)
	}
	for _, path := range []string{b.policy.Dir, b.policy.Scratch} {
		_, via := follow(path)
		paths = append(paths, via...)
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if Contains("/etc", path) || Contains("/proc", path) {
			continue
		}
		if target, err := os.Readlink(path); err == nil {
			orders = append(orders, enter.Order{Kind: enter.Link, Text: path, Sources: []string{target}})
		}
	}
	return orders
}
