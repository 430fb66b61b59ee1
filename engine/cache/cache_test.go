package cache

import (
	"archive/tar"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// workspace is alone in its folder, so that what lands beside it shows.
func workspace(t *testing.T) *os.Root {
	dir := filepath.Join(t.TempDir(), "workspace")
	must(0, os.Mkdir(dir, 0o700))
	root := must(os.OpenRoot(dir))
	t.Cleanup(func() { _ = root.Close() })
	return root
}

func TestFilesComeBackAsTheyWere(t *testing.T) {
	shelf, from, to, paths := Store(t.TempDir()), workspace(t), workspace(t), []string{"web/deps", "absent"}
	then := time.Unix(1e9, 123)
	must(0, errors.Join(from.MkdirAll("web/deps/.bin", 0o755), from.WriteFile("web/deps/tool é", []byte("text"), 0o555), from.Chtimes("web/deps/tool é", then, then),
		from.Symlink("../tool é", "web/deps/.bin/tool"), from.Symlink("../../lib", "web/deps/own")))
	must(shelf.Save("id", from, paths, Private{}, Producer{"run", "ci"}))
	if !must(shelf.Restore("id", to, paths)) || must(shelf.Restore("other", workspace(t), paths)) {
		t.Fatal("the wrong archive was found")
	}
	info := must(to.Stat("web/deps/.bin/tool"))
	got := fmt.Sprintln(string(must(to.ReadFile("web/deps/.bin/tool"))), info.Mode()&0o700, info.ModTime().Equal(then), must(to.Readlink("web/deps/own")), shelf.Archives()[0].Producer())
	if want := "text -r-x------ true ../../lib {run ci}\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNoArchiveLeadsOutOfItsPaths(t *testing.T) {
	link := func(name, target string) tar.Header {
		return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
	}
	for name, entries := range map[string][]tar.Header{
		"a parent":        {{Name: "deps/../../out"}},
		"the top":         {{Name: "deps/.."}},
		"another path":    {{Name: "main.go"}},
		"an absolute one": {{Name: "/deps/a"}},
		"a link up":       {link("deps/a", "../..")},
		"a link from /":   {link("deps/a", "/")},
		"two links":       {link("deps/a", ".."), link("deps/b", "a/..")},
		"through a link":  {link("deps/a", ".."), {Name: "deps/a/main.go"}},
		"onto a link":     {link("deps/a", "../main.go"), {Name: "deps/a"}},
		"a hard link":     {{Typeflag: tar.TypeLink, Name: "deps/a", Linkname: "deps"}},
		"a pipe":          {{Typeflag: tar.TypeFifo, Name: "deps/a"}},
		"too much":        {{Name: "deps/a", Size: MaxBytes + 1}},
	} {
		shelf, root := Store(t.TempDir()), workspace(t)
		file := must(os.Create(shelf.file("id")))
		archive := tar.NewWriter(file)
		for _, entry := range append([]tar.Header{{Typeflag: tar.TypeDir, Name: "deps"}}, entries...) {
			must(0, archive.WriteHeader(&entry))
		}
		must(0, file.Close())
		_, err := shelf.Restore("id", root, []string{"deps"})
		if left := len(must(os.ReadDir(root.Name()))) + len(must(os.ReadDir(filepath.Dir(root.Name())))) - 1; err == nil || left > 0 || shelf.Has("id") {
			t.Errorf("%s: got %v, with %d files left", name, err, left)
		}
	}
}

func TestAPathBeyondALinkIsLeftAlone(t *testing.T) {
	shelf, root, paths := Store(t.TempDir()), workspace(t), []string{"web/deps"}
	must(0, errors.Join(root.MkdirAll("src/deps", 0o700), root.Symlink("src", "web")))
	_, saving := shelf.Save("id", root, paths, Private{}, Producer{})
	_, restoring := shelf.Restore("id", root, paths)
	if got := fmt.Sprint(saving, restoring); strings.Count(got, "web is not a plain folder") != 2 {
		t.Error(got)
	}
}

func TestTheArchiveUsedLongestAgoMakesRoom(t *testing.T) {
	shelf, root, paths := Store(t.TempDir()), workspace(t), []string{"deps"}
	must(0, root.WriteFile("deps", nil, 0o600))
	for i := range MaxArchives {
		must(shelf.Save(fmt.Sprint(i), root, paths, Private{}, Producer{}))
		must(0, os.Chtimes(shelf.file(fmt.Sprint(i)), time.Time{}, time.Unix(int64(i+1), 0)))
	}
	must(shelf.Restore("0", workspace(t), paths))
	must(shelf.Save("new", root, paths, Private{}, Producer{}))
	if len(shelf.Archives()) != MaxArchives || !shelf.Has("0") || shelf.Has("1") {
		t.Errorf("left: %v", shelf.Archives())
	}
}
