package store

import (
	"context"

	"gorm.io/gorm"
)

// Chunk is a part of one of a run's files. Its bytes are in Data, or in a bucket under Object.
type Chunk struct {
	RunID, Name string
	Start, Size int64
	Mode        uint32
	Object      string
	Data        []byte
}

// PutChunk stores a chunk, under the lease of the run's root. A chunk at the start replaces the file.
// With no lease, the run is yet to be stored.
func (s *Store) PutChunk(ctx context.Context, lease Lease, chunk Chunk) error {
	return s.repeatable(ctx, func(tx *gorm.DB) error {
		if lease.Root != "" {
			var held []int
			const lock = "SELECT 1 FROM runs WHERE id = ? AND fence = ? FOR SHARE"
			if err := tx.Raw(lock, lease.Root, lease.Fence).Scan(&held).Error; err != nil {
				return err
			}
			if len(held) == 0 {
				return ErrFenced
			}
		}
		const remove = "DELETE FROM chunks WHERE run_id = ? AND name = ? AND start >= ?"
		if err := tx.Exec(remove, chunk.RunID, chunk.Name, chunk.Start).Error; err != nil {
			return err
		}
		return tx.Create(&chunk).Error
	})
}

// LastChunk returns the end of a file, without its bytes.
func (s *Store) LastChunk(ctx context.Context, run, name string) (chunk Chunk, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		return db.Omit("data").Order("start DESC").Take(&chunk, "run_id = ? AND name = ?", run, name).Error
	})
	return chunk, err
}

// ChunksAt returns those that hold some bytes of a file.
func (s *Store) ChunksAt(ctx context.Context, run, name string, start, length int64) (chunks []Chunk, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		first := gorm.Expr("(SELECT MAX(start) FROM chunks WHERE run_id = ? AND name = ? AND start <= ?)", run, name, start)
		return db.Order("start").Find(&chunks, "run_id = ? AND name = ? AND start >= ? AND start < ?", run, name, first, start+length).Error
	})
	return chunks, err
}

// FirstChunks returns the start of each of a run's files, without its bytes.
func (s *Store) FirstChunks(ctx context.Context, run string) (chunks []Chunk, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		return db.Omit("data").Order("name").Find(&chunks, "run_id = ? AND start = 0", run).Error
	})
	return chunks, err
}

// RemoveChunks removes one of a run's files.
func (s *Store) RemoveChunks(ctx context.Context, run, name string) error {
	return s.repeatable(ctx, func(tx *gorm.DB) error {
		return tx.Exec("DELETE FROM chunks WHERE run_id = ? AND name = ?", run, name).Error
	})
}
