package catalog

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"sluice/templates"
	"sluice/templates/yamldoc"
)

// PinsFile lists a project's catalogs.
const PinsFile = templates.ProjectDir + "/catalogs.yaml"

// Pin says where a catalog comes from.
type Pin struct {
	yamldoc.Origin
	URL string `json:"url"`
	// Ref is the branch or tag that an update follows. Default: the repository's own branch.
	Ref    string `json:"ref,omitempty"`
	Commit string `json:"commit,omitempty"`
}

// Pins is that file.
type Pins struct {
	Catalogs map[string]*Pin `json:"catalogs,omitempty"`
	File     string          `json:"-"`
}

// Names lists the catalogs.
func (p *Pins) Names() []string { return slices.Sorted(maps.Keys(p.Catalogs)) }

// ReadPins reads a project's list, which is empty if it has none. Mistakes come back as yamldoc.Diagnostics.
func ReadPins(project templates.Source) (*Pins, error) {
	pins := &Pins{File: PinsFile}
	there, _ := Occupant(project, PinsFile)
	if there == "" {
		return pins, nil
	}
	data, err := project.Read(there)
	if err != nil {
		return nil, err
	}
	f := yamldoc.Parse(there, data)
	pins.File = there
	if f.Root != nil {
		f.Decode("the file", f.Root, pins)
	}
	for _, field := range f.Root.Get("catalogs").Entries() {
		pin := pins.Catalogs[field.Key.Text]
		if pin == nil {
			pin = &Pin{}
		}
		if err := pin.Check(field.Key.Text); err != nil {
			f.ReportError(field.Key, err)
		}
	}
	if len(f.Problems) > 0 {
		return nil, f.Problems.Sorted()
	}
	return pins, nil
}

// Check says what is wrong with a pin, or with the name that it has.
func (p *Pin) Check(name string) error {
	address, _ := url.Parse(p.URL) // A path or user@host:path need not parse.
	// Git takes NAME::ADDRESS as a remote helper to run. An IPv6 address also has ::, but within brackets.
	namesHelper := strings.Contains(p.URL, "::") && !strings.Contains(p.URL, "[")
	switch {
	case !templates.IsValidName(name) || name == BuiltIn || name == Own:
		return fmt.Errorf("%.80q cannot name a catalog; choose another name, of letters, digits, - and _", name)
	case p.URL == "" || p.URL[0] == '-' || namesHelper || strings.ContainsFunc(p.URL, unicode.IsControl):
		return fmt.Errorf("catalog %s has no url that can be used; give the URL or path of a git repository", name)
	case address != nil && address.User != nil && (address.Scheme != "ssh" || strings.Contains(address.User.String(), ":")):
		return fmt.Errorf("the url of catalog %s holds a credential, which would be committed; leave that to git's own settings", name)
	case p.Commit != "" && !templates.IsWholeCommit(p.Commit):
		return fmt.Errorf("the commit of catalog %s is not a whole id; remove it, and sluice catalog sync pins one", name)
	default:
		return nil
	}
}
