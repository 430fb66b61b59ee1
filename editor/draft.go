package editor

import (
	"bytes"
	"maps"
	"slices"

	"sluice/editor/splice"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// content is what people edit, and what an undo takes back.
type content struct {
	Text      string    `json:"text"`
	Positions Positions `json:"positions"`
	RenameTo  string    `json:"rename_to,omitempty"`
	Deleted   bool      `json:"deleted,omitempty"`
	// Brings holds the texts of new files that come with it from a catalog.
	Brings map[string]string `json:"brings,omitempty"`
}

func (c content) equal(other content) bool {
	return c.Text == other.Text &&
		c.RenameTo == other.RenameTo &&
		c.Deleted == other.Deleted &&
		maps.Equal(c.Positions, other.Positions) &&
		maps.Equal(c.Brings, other.Brings)
}

// base is a file as a commit has it.
type base struct {
	// Data is nil if the file is not there.
	Data      []byte    `json:"data"`
	Positions Positions `json:"positions"`
}

func readBase(files templates.Source, file string) (b base, err error) {
	if b.Data, err = read(files, file); err != nil {
		return b, err
	}
	// Editing would turn what is not text into something else.
	if problem := yamldoc.CheckText(file, b.Data); problem != nil {
		return b, problem
	}
	var layout []byte
	if kind, _ := KindOf(file); kind == Workflow {
		layout, err = read(files, templates.LayoutOf(file))
	}
	b.Positions = Positions{}.with(templates.ParseLayout(layout))
	return b, err
}

func (b base) content() content {
	text, _ := splice.Decode(b.Data) // readBase has checked it.
	return content{Text: text, Positions: b.Positions}
}

func (b base) equal(other base) bool {
	return isSameFile(b.Data, other.Data) && maps.Equal(b.Positions, other.Positions)
}

// Unpushed is a commit that the remote does not have, and why.
type Unpushed struct {
	Commit  string `json:"commit"`
	Branch  string `json:"branch"`
	Problem string `json:"problem"`
}

// landing is a commit on its way onto a branch.
type landing struct {
	Commit string   `json:"commit"`
	Branch string   `json:"branch"`
	Person string   `json:"person"`
	Files  []string `json:"files"`
	Parent string   `json:"parent,omitempty"`
}

// restored is an earlier version that was loaded into the draft.
type restored struct {
	Commit string `json:"commit"`
	Text   string `json:"text"`
}

// draft is what is stored of the work on one file.
type draft struct {
	content
	Version int64 `json:"version"`
	Base    base  `json:"base"`
	// LastGood is the last text that was YAML, while Text is not.
	LastGood string   `json:"last_good,omitempty"`
	Authors  []string `json:"authors,omitempty"`
	// IDs holds the identities of the last text that was YAML.
	IDs *Identity `json:"ids,omitempty"`
	// Origins holds, for the address of each node in the base, the ID of the node that it has become.
	Origins map[string]string `json:"origins,omitempty"`
	// Applied holds the keys of the latest operations, the newest last.
	Applied []appliedKey `json:"applied,omitempty"`
	// Unpushed holds at most one commit for each branch, the latest last.
	Unpushed []*Unpushed `json:"unpushed,omitempty"`
	// CommittedAt is the version that was last committed.
	CommittedAt int64 `json:"committed_at,omitempty"`
	// Landing is a commit that is about to go onto its branch. It is stored first, so that a crash cannot hide a commit that needs a push.
	Landing *landing `json:"landing,omitempty"`
	// LastCommit is the commit that was made of version CommittedAt.
	LastCommit *Committed `json:"last_commit,omitempty"`
	Recall     *recall    `json:"recall,omitempty"`
	Proposal   *proposal  `json:"proposal,omitempty"`
	Event      *Event     `json:"event,omitempty"`
	Restored   *restored  `json:"restored,omitempty"`
}

func (d *draft) unpushed() *Unpushed {
	if len(d.Unpushed) == 0 {
		return nil
	}
	return d.Unpushed[len(d.Unpushed)-1]
}

// appliedKey names an operation that a tab has had applied.
type appliedKey struct {
	Client string `json:"client"`
	Key    string `json:"key"`
}

// noteApplied keeps a few keys for each tab, so that one tab's typing does not push out the keys of a tab that is offline.
func (d *draft) noteApplied(applied appliedKey) {
	const mostOfOneTab, most = 8, 200
	if applied.Key == "" {
		return
	}
	var kept []appliedKey
	ofThisTab := 0
	for _, other := range slices.Backward(append(slices.Clip(d.Applied), applied)) {
		if other.Client == applied.Client {
			ofThisTab++
		}
		if len(kept) < most && (other.Client != applied.Client || ofThisTab <= mostOfOneTab) {
			kept = append(kept, other)
		}
	}
	slices.Reverse(kept)
	d.Applied = kept
}

// isWorthStoring is false only for a file that nothing has happened to. An unchanged draft is stored for its identities,
// by which a tab finds its fields again after the server has restarted.
func (d *draft) isWorthStoring() bool {
	return d.Base.Data != nil || d.isChanged() || d.unpushed() != nil || d.Landing != nil || d.Proposal != nil || d.Event != nil
}

// mark records the commit that a branch has yet to push. With nil, it records that there is none.
func (d *draft) mark(unpushed *Unpushed, branch string) {
	d.Unpushed = slices.DeleteFunc(slices.Clone(d.Unpushed), func(other *Unpushed) bool { return other.Branch == branch })
	if unpushed != nil {
		d.Unpushed = append(d.Unpushed, unpushed)
	}
}

func (d *draft) isChanged() bool {
	now := d.content
	now.Text = splice.EndLines(now.Text)
	return !now.equal(d.Base.content())
}

// mergeWith merges in what the branch has done to the file.
func (d *draft) mergeWith(tip base) splice.Merged {
	text := d.Text
	if splice.EndLines(text) == d.Base.content().Text {
		text = splice.EndLines(text)
	}
	baseText, tipText := withRenames(d.knownRenames(), d.Base.content().Text, tip.content().Text)
	return splice.Merge(baseText, text, tipText)
}

// rebased returns the draft on a new base, with the merged text.
// If the file has changed in the meantime, the draft no longer deletes it, since nobody has seen that change.
func (d draft) rebased(tip base, text string) draft {
	if tip.Data != nil || text == "" {
		d.Positions = d.Positions.following(d.Base.Positions, tip.Positions)
	}
	d.Deleted = d.Deleted && tip.Data != nil && bytes.Equal(tip.Data, d.Base.Data)
	d.Text = text
	d.Base = tip
	return d
}
