package github

import (
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"

	"github.com/lumen/lumen/internal/platform/reload"
	"github.com/lumen/lumen/internal/platform/serve"
)

// watch keeps a value in step with a file of authority. A file that is not
// named, or not there, counts as empty: deleting it takes the authority away.
func watch[T any](srv *serve.Server, name, path string, parse func([]byte) (T, error)) (func() T, error) {
	empty, err := parse(nil)
	if err != nil {
		return nil, err
	}
	var file atomic.Pointer[reload.Value[T]]
	refresh := func() (changed bool, err error) {
		value := file.Load()
		if value == nil {
			value, err = reload.File(path, parse)
			changed = err == nil
		} else {
			changed, err = value.Refresh()
		}
		if errors.Is(err, fs.ErrNotExist) {
			return file.Swap(nil) != nil, nil
		}
		file.Store(value)
		return changed, err
	}
	if _, err := refresh(); err != nil {
		return nil, fmt.Errorf("--%s-file: %w", name, err)
	}
	if file.Load() == nil {
		srv.Log.Warn("the file is not there, so no call can reach GitHub", "setting", "--"+name+"-file")
	}
	srv.Watch(name, refresh)
	return func() T {
		if value := file.Load(); value != nil {
			return value.Get()
		}
		return empty
	}, nil
}
