package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"sluice/engine/home"
	"sluice/engine/store"
)

// The kinds of holding.
const (
	keyHolding    = "key:"
	unsealHolding = "unseals:"
	secretHolding = "secret:"
	repoHolding   = "repository:"
	bucketHolding = "storage:bucket"
)

func fingerprint(kind string, parts ...any) string {
	return fmt.Sprintf("%s%.6x", kind, sha256.Sum256(fmt.Append(nil, parts...)))
}

// repositoryHeld tells a local repository from a clone at the same path on another computer, where a merge would land unseen.
func repositoryHeld(project string) string {
	host, _ := os.Hostname() // The folder's number tells most apart even without it.
	info, err := os.Stat(filepath.Clean(project))
	if home.IsRemote(project) || err != nil {
		return ""
	}
	return fingerprint(repoHolding, host, " ", project, " ", info.Sys().(*syscall.Stat_t).Ino)
}

// holdings lists what this machine has that runs can want.
func (e *Engine) holdings(ctx context.Context) ([]string, error) {
	registry, err := e.Registry(ctx)
	locked, lockedErr := e.lockedOut(ctx)
	all := []string{e.keyHeld()}
	for _, project := range registry.Paths() {
		if all = append(all, repositoryHeld(project)); !locked[project] {
			all = append(all, unsealing(project))
		}
		given, _ := e.givenSecrets(ctx, project) // It fails only with the registry.
		for name := range given {
			all = append(all, secretHolding+name)
		}
	}
	if e.config.Storage.URL != "" {
		all = append(all, bucketHolding)
	}
	return store.RequirementsOf(all...).Names(), cmp.Or(err, lockedErr)
}

// inWords says what a machine would need.
func inWords(wants []string) string {
	var labels, words []string
	for _, name := range wants {
		switch kind, rest, _ := strings.Cut(name, ":"); kind + ":" {
		case keyHolding, unsealHolding:
			words = append(words, "the key to the project's secrets")
		case secretHolding:
			words = append(words, secretPrefix+rest)
		case repoHolding:
			words = append(words, "the project's folder")
		case "storage:":
			words = append(words, "SLUICE_STORAGE_URL")
		default:
			labels = append(labels, name)
		}
	}
	if len(labels) == 1 {
		words = slices.Insert(words, 0, "the label "+labels[0])
	} else if len(labels) > 1 {
		words = slices.Insert(words, 0, "the labels "+strings.Join(labels, ", "))
	}
	return strings.Join(words, " and ")
}
