package archive

import (
	"errors"
	"os"
)

// macOS cannot give a name to a file that has none.

func createUnnamed(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func linkUnnamed(*os.File, string) error { return errors.ErrUnsupported }
