package templates

import (
	"fmt"
	"slices"

	"sluice/lazy"
	"sluice/templates/yamldoc"
)

// validImage matches [HOST[:PORT]/]PATH[:TAG][@DIGEST]. Such a name starts with a letter or a digit, so no engine takes it for an option.
var validImage = lazy.Regexp(`^([A-Za-z0-9][A-Za-z0-9.-]*(:\d+)?/)?` +
	`[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*` +
	`(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?$`)

// CheckImage says why text cannot name a container image, or returns nil.
func CheckImage(name string) error {
	if len(name) > 512 || !validImage().MatchString(name) {
		return fmt.Errorf("%.80q is not the name of an image; write one such as node:22 or ghcr.io/acme/build:1.4", name)
	}
	return nil
}

func (c *checker) checkImage(at *yamldoc.Node) {
	if !isFixedText(at) {
		return
	}
	if err := CheckImage(at.Text); err != nil {
		c.File.ReportError(at, err)
	}
}

// LeavesImage reports whether the node has image: "", and so runs outside its workflow's image.
func (n *Node) LeavesImage() bool {
	return n.Image != nil && n.Image.Source.Kind == yamldoc.Scalar && n.Image.Source.Text == ""
}

// ImageOf returns the image that a node, or else its workflow, names for the node's command. It is nil if there is none.
func (w *Workflow) ImageOf(n *Node) *Text {
	switch {
	case n.Command() == nil || n.LeavesImage():
		return nil
	case n.Image != nil:
		return n.Image
	default:
		return w.Image
	}
}

// checkContainer reports what a node asks for that a step in a container cannot have.
func (c *checker) checkContainer(n *Node) {
	if c.ImageOf(n) == nil {
		return
	}
	if n.Has("tools") {
		const hint = `choose an image that has them, or run the step outside the container with image: ""`
		c.report(n.Source.Key("tools"), hint, "a step in a container has the tools of its image, and no others")
	}
	if path := n.OutsidePath(); path != "" {
		const hint = `run the step outside the container with image: ""`
		c.report(n.key, hint, "a container gets only the workspace, so the sandbox of %q cannot open %s", n.ID, path)
	}
}

// OutsidePath returns a path outside the workspace that the node's sandbox opens, or "".
func (n *Node) OutsidePath() string {
	if n.Sandbox == nil {
		return ""
	}
	paths := slices.Concat(n.Sandbox.Read, n.Sandbox.Write)
	if i := slices.IndexFunc(paths, IsOutside); i >= 0 {
		return paths[i]
	}
	return ""
}
