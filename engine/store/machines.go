package store

import (
	"context"
	"encoding/json"
	"time"

	"gorm.io/gorm"
)

// databaseNow is PostgreSQL's clock, in milliseconds.
const databaseNow = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"

// MachineInfo is what a machine says of itself.
type MachineInfo struct {
	Name string `json:"name"`
	// Role is server or worker.
	Role    string   `json:"role"`
	Version string   `json:"version"`
	Labels  []string `json:"labels"`
	// URL is the address of a server.
	URL string `json:"url,omitempty"`
	// Capabilities are what it has that a run can require beside labels, such as a key or a local repository.
	Capabilities []string `json:"holdings,omitempty"`
	// Slots is how many runs it drives before it leaves new ones to others, or -1 for any number.
	Slots     int       `json:"slots"`
	StartedAt time.Time `json:"started_at"`
	// Lease is how long it may be silent before its runs are taken over.
	Lease time.Duration `json:"lease"`
}

// Machine is a state directory on which a server or worker runs, or did.
type Machine struct {
	ID string
	MachineInfo
	// Silence is how long ago it last gave a sign of life, if it has not left in good order.
	Silence           time.Duration
	IsServing, IsLost bool
	// Driven counts the runs that it answers for.
	Driven int
}

// Beat renews the lease of this machine. A process that takes work there says what the machine is. It is tried only once.
func (s *Store) Beat(ctx context.Context, lease time.Duration, about *MachineInfo) error {
	var enc encoder
	text, serving := "", int64(0)
	if about != nil {
		text, serving = enc.json(about), 1
	}
	const beat = `INSERT INTO machines VALUES (@id, @about, ` + databaseNow + ` + @lease, (` + databaseNow + ` + @lease) * @serving)
		ON CONFLICT (id) DO UPDATE SET expires_at = GREATEST(machines.expires_at, excluded.expires_at),
			serves_until = GREATEST(machines.serves_until, excluded.serves_until), about = COALESCE(NULLIF(excluded.about, ''), machines.about)`
	values := map[string]any{"id": s.Machine, "about": text, "lease": lease.Milliseconds(), "serving": serving}
	return s.heartbeat.WithContext(ctx).Exec(beat, values).Error
}

// Leave says that this machine takes no more work. Others may have at once those of its runs that it does not drive.
func (s *Store) Leave(ctx context.Context) error {
	return s.heartbeat.WithContext(ctx).Exec("UPDATE machines SET serves_until = 0 WHERE id = ?", s.Machine).Error
}

// Machines lists those that have ever taken work and have not been forgotten. With withLoad, it counts their runs.
func (s *Store) Machines(ctx context.Context, withLoad bool) (machines []Machine, err error) {
	if !s.IsShared() {
		return nil, nil
	}
	var rows []struct {
		ID, About                   string
		ExpiresAt, ServesUntil, Now int64
		Driven                      int
	}
	err = s.with(ctx, func(db *gorm.DB) error {
		const driven = "CASE WHEN ? THEN (SELECT COUNT(*) FROM runs WHERE driven AND machine = m.id AND NOT is_open) ELSE 0 END"
		const query = "SELECT m.*, " + databaseNow + " AS now, " + driven + " AS driven FROM machines m WHERE about <> '' ORDER BY id"
		return db.Raw(query, withLoad).Scan(&rows).Error
	})
	for _, row := range rows {
		isServing := row.ServesUntil > row.Now
		m := Machine{ID: row.ID, IsServing: isServing, IsLost: row.ServesUntil > 0 && !isServing, Driven: row.Driven}
		if json.Unmarshal([]byte(row.About), &m.MachineInfo) != nil {
			continue
		}
		if row.ServesUntil > 0 {
			m.Silence = max(0, m.Lease-time.Duration(row.ServesUntil-row.Now)*time.Millisecond)
		}
		machines = append(machines, m)
	}
	return machines, err
}

// ForgetMachines removes those that have long been silent.
func (s *Store) ForgetMachines(ctx context.Context, silence time.Duration) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		return tx.Exec("DELETE FROM machines WHERE expires_at < "+databaseNow+" - ?", silence.Milliseconds()).Error
	})
}
