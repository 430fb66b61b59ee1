package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// serveGoMirror stands in for go.dev on loopback, and points mise at it. The go program of each version prints that version.
// The downloads are listed in $OUT/downloads.
func serveGoMirror(ts *testscript.TestScript, _ bool, versions []string) {
	out := ts.Getenv("OUT")
	downloads, err := os.Create(filepath.Join(out, "downloads"))
	ts.Check(err)
	// mise learns of Go's versions from the tags of its repository.
	script := `git init -q "$OUT/go.git"; cd "$OUT/go.git"; git commit -q --allow-empty -m go; for v; do git tag "go$v"; done`
	ts.Check(ts.Exec("sh", append([]string{"-ec", script, "sh"}, versions...)...))
	git, err := exec.LookPath("git")
	ts.Check(err)
	mux := http.NewServeMux()
	mux.Handle("/go.git/", &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + out, "GIT_HTTP_EXPORT_ALL=1"}})
	for _, version := range versions {
		archive := goArchive(ts, version)
		name := fmt.Sprintf("/go%s.%s-%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)
		mux.HandleFunc(name, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(downloads, "%s\n", version)
			_, _ = w.Write(archive)
		})
		mux.HandleFunc(name+".sha256", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "%x", sha256.Sum256(archive)) })
	}
	server := httptest.NewServer(mux)
	ts.Defer(func() {
		server.Close()
		_ = downloads.Close()
	})
	ts.Setenv("MISE_GO_DOWNLOAD_MIRROR", server.URL)
	ts.Setenv("MISE_GO_REPO", server.URL+"/go.git")
}

// goArchive returns a release of Go. mise runs its program once, and the program then tries to leave a trace in $OUT.
func goArchive(ts *testscript.TestScript, version string) []byte {
	program := strings.Join([]string{
		"#!/bin/sh",
		fmt.Sprintf(`{ echo %s >> %s/installer-ran; } 2>/dev/null`, version, ts.Getenv("OUT")),
		"echo go" + version + " $GOTOOLCHAIN",
	}, "\n")
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	ts.Check(files.WriteHeader(&tar.Header{Name: "go/bin/go", Mode: 0o755, Size: int64(len(program))}))
	_, err := files.Write([]byte(program))
	ts.Check(err)
	ts.Check(files.Close())
	ts.Check(zipped.Close())
	return archive.Bytes()
}
