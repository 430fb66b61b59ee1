package actions

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sluice/templates/convert"
)

// upload returns a node that keeps what actions/upload-artifact would, or nil if the step is another or its paths are not plain.
func (s scope) upload(source *node) *node {
	with := source.Get("with")
	if actionOf(source) != "actions/upload-artifact" || with.Get("path") == nil {
		return nil
	}
	lines, _ := s.fill(with.Get("path").Text).known.(string)
	var paths []string
	for line := range strings.SplitSeq(strings.TrimSpace(lines), "\n") {
		glob := path.Clean(strings.TrimSpace(line))
		if glob == "." || !filepath.IsLocal(glob) || strings.ContainsAny(glob, "!~${") || !doublestar.ValidatePattern(glob) {
			return nil
		}
		paths = append(paths, glob)
	}
	// An artifact's glob may match nothing, which this setting forbids.
	if setting := with.Get("if-no-files-found"); setting != nil && setting.Text == "error" && strings.ContainsAny(lines, "*?[") {
		return nil
	}
	s.Cover(s.Map(source, "with"))
	s.Notice(source.Get("uses"),
		"the files are kept as the node's artifacts, and a plain path that is missing fails it; the action's other settings are left out")
	n := convert.Set(convert.Map(source), "run", convert.Text(source, "true"))
	return convert.Set(n, "artifacts", convert.Names(with.Get("path"), paths...))
}
