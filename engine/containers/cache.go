package containers

import (
	"context"
	"sync"
)

// Cache remembers which image each name was found to stand for. Its zero value is ready for use.
type Cache struct {
	// entries holds a *cacheEntry for each name.
	entries sync.Map
}

type cacheEntry struct {
	// turn holds a value while a caller uses the entry. Unlike a mutex, it can be waited for with a context.
	turn  chan struct{}
	image *Image
}

// Get returns the image that is remembered for a name, or else calls find. A failure is not remembered.
func (c *Cache) Get(ctx context.Context, name string, find func() (*Image, error)) (*Image, error) {
	stored, _ := c.entries.LoadOrStore(name, &cacheEntry{turn: make(chan struct{}, 1)})
	entry := stored.(*cacheEntry)
	select {
	case entry.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() { <-entry.turn }()
	if entry.image != nil {
		return entry.image, nil
	}
	image, err := find()
	if err != nil {
		return nil, err
	}
	entry.image = image
	return image, nil
}
