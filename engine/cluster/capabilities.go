package cluster

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"sluice/engine/home"
	"sluice/engine/store"
)

// A capability is something, other than a label, that a run can require of its machine. Its name starts with its kind.
const (
	KeyCapabilityPrefix        = "key:"
	UnsealCapabilityPrefix     = "unseals:"
	SecretCapabilityPrefix     = "secret:"
	RepositoryCapabilityPrefix = "repository:"
	BucketCapability           = "storage:bucket"
)

func fingerprint(prefix string, parts ...any) string {
	return fmt.Sprintf("%s%.6x", prefix, sha256.Sum256(fmt.Append(nil, parts...)))
}

// KeyCapability names the key that a state directory seals secrets with. It is "" if there is no such key.
func KeyCapability(dir home.Dir) string {
	key, err := os.ReadFile(dir.SecretsKey())
	if err != nil {
		return ""
	}
	return fingerprint(KeyCapabilityPrefix, "sluice secrets key ", key)
}

// KeyOf returns the fingerprint of the key that a machine seals secrets with, or "" if it has no key.
func KeyOf(machine store.Machine) string {
	for _, name := range machine.Capabilities {
		if key, found := strings.CutPrefix(name, KeyCapabilityPrefix); found {
			return key
		}
	}
	return ""
}

// UnsealCapability stands for the key to a project's secrets. A machine that lacks the key cannot name it by its fingerprint.
func UnsealCapability(project string) string { return fingerprint(UnsealCapabilityPrefix, project) }

// RepositoryCapability names a local project's repository. It is "" for a remote project, and for a folder that is missing.
// It differs for a clone at the same path on another computer, where a merge would land unseen.
func RepositoryCapability(project string) string {
	info, err := os.Stat(filepath.Clean(project))
	if home.IsRemote(project) || err != nil {
		return ""
	}
	host, _ := os.Hostname() // The inode tells most folders apart even without it.
	return fingerprint(RepositoryCapabilityPrefix, host, " ", project, " ", info.Sys().(*syscall.Stat_t).Ino)
}
