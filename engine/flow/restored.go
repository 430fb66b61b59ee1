package flow

import "time"

// RestoreActor pauses the runs that a backup brings back.
const RestoreActor = "restore"

// PauseRestored pauses an unfinished run of a backup. Its next steps may have run since the backup was taken, so only a person resumes it.
// It decides nothing else, and so needs no workspace.
func (m *StateMachine) PauseRestored(now time.Time) Output {
	m.world = World{Now: stamp(now)}
	m.record(nil, Event{Data: RunPaused{Restored: true}, Actor: RestoreActor})
	if status := m.status(); status != m.run().Status {
		m.emit(nil, StatusChanged{status}, "")
	}
	return m.flush()
}
