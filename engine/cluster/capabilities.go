package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"sluice/engine/background"
	"sluice/engine/home"
	"sluice/engine/store"
)

// startHeartbeat renews the lease until Close.
func (m *Member) startHeartbeat(ctx context.Context) {
	m.heartbeat = background.NewGroup(context.WithoutCancel(ctx), func(name string, err error) {
		if m.Report != nil {
			m.Report(name, err)
		}
	})
	// Renewals that hang can outlast the term, so its end has a timer of its own.
	end := time.AfterFunc(m.Lease, func() {
		m.heartbeat.Report("ending the machine's lease", background.Safely(m.checkTerm))
	})
	end.Stop()
	interval := m.Lease / beatsPerLease
	m.heartbeat.Start(background.Loop{
		Name:  "renewing the machine's lease",
		Delay: interval,
		Round: background.Every(interval, func(ctx context.Context) error {
			m.renew(ctx, end)
			return nil
		}),
		Finish: func() { end.Stop() },
	})
}

// checkTerm calls Lapsed if the term is over.
func (m *Member) checkTerm() error {
	if !m.term.Load().holds() {
		m.Lapsed()
	}
	return nil
}

// renew extends the term. If it cannot, it sets the timer for the term's end.
func (m *Member) renew(ctx context.Context, end *time.Timer) {
	try := func() error { return m.beat(ctx, true) }
	err := background.Safely(try)
	if err != nil {
		// A connection that was cut is only found out by using it, so one failure says little.
		err = background.Safely(try)
	}
	term := m.term.Load()
	switch {
	case err == nil:
		end.Stop()
	case term.holds():
		end.Reset(time.Until(term.safeUntil))
	default:
		m.Lapsed()
	}
}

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

// RepositoryCapability names a local project's repository, which is in a folder. It is "" for a remote project, and for a missing folder.
// It stays the same if the folder is renamed. It differs for a clone at the same path on another computer, where a merge would land unseen.
func RepositoryCapability(project, folder string) string {
	info, err := os.Stat(filepath.Clean(folder))
	if home.IsRemote(project) || err != nil {
		return ""
	}
	host, _ := os.Hostname() // The inode tells most folders apart even without it.
	return fingerprint(RepositoryCapabilityPrefix, host, " ", project, " ", info.Sys().(*syscall.Stat_t).Ino)
}

// WithRepository has a run of a local project require the repository that is in a folder now.
func WithRepository(required store.Requirements, project, folder string) store.Requirements {
	names := required.Names()
	for i, name := range names {
		if strings.HasPrefix(name, RepositoryCapabilityPrefix) {
			names[i] = cmp.Or(RepositoryCapability(project, folder), name)
		}
	}
	return store.RequirementsOf(names...)
}
