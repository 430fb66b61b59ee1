// Package access says who may do what in which project.
//
// A [Caller] is a person with [Grants], which give a [Role] in each project, or in all of them. Each role includes the roles below it.
// Package auth finds out who the caller is. The server and the services then ask [Grants.Allow].
package access

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"sluice/templates"
)

// Role is what a person may do in a project. Each includes those before it.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"
	Operator Role = "operator"
	Editor   Role = "editor"
	Admin    Role = "admin"
)

// Choices lists the roles, least first.
func (Role) Choices() []string { return []string{"viewer", "operator", "editor", "admin"} }

func (r Role) rank() int { return slices.Index(r.Choices(), string(r)) }

// IsValid reports whether the role is one of the four.
func (r Role) IsValid() bool { return r.rank() >= 0 }

// Includes reports whether the role may do all that another may. Nothing includes an unknown role.
func (r Role) Includes(other Role) bool { return other.IsValid() && r.rank() >= other.rank() }

// Everywhere stands for every registered project.
const Everywhere = "*"

// Grants holds roles by the name of the project.
type Grants map[string]Role

// Add raises the role in a project.
func (g Grants) Add(project string, role Role) {
	if !g[project].Includes(role) {
		g[project] = role
	}
}

// Allow reports whether the grants give a role in a project. The runs of a project that is not
// registered, whose name is "", are open only to those who could register it.
func (g Grants) Allow(role Role, project string) bool {
	if project == "" {
		return g[Everywhere].Includes(Admin)
	}
	return g[project].Includes(role) || g[Everywhere].Includes(role)
}

// AllowSomewhere reports whether the grants give a role in any project.
func (g Grants) AllowSomewhere(role Role) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(g)), func(have Role) bool { return have.Includes(role) })
}

// Administer reports whether the grants give the admin role wherever others give any.
func (g Grants) Administer(others Grants) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Keys(others)), func(project string) bool { return !g.Allow(Admin, project) })
}

// String words the grants.
func (g Grants) String() string {
	var parts []string
	for _, project := range slices.Sorted(maps.Keys(g)) {
		if project == Everywhere {
			parts = append(parts, string(g[project])+" in every project")
		} else {
			parts = append(parts, string(g[project])+" in "+project)
		}
	}
	return strings.Join(parts, ", ")
}

// Caller is a person with the access that they signed in with.
type Caller struct {
	Person string `json:"person"`
	Grants Grants `json:"grants"`
	// Groups are the approver groups that a sign-in provider put the person in.
	Groups []string `json:"-"`
}

// Owner is a user of the local command line, who can read and write the state anyway.
func Owner(person string) Caller { return Caller{Person: person, Grants: Grants{Everywhere: Admin}} }

// CheckName refuses text that could pass for another name, or for a group.
func CheckName(noun, name string) error {
	isOdd := func(r rune) bool { return !unicode.IsPrint(r) || r == utf8.RuneError }
	isVisible := name != "" && name == strings.TrimSpace(name) && !strings.ContainsFunc(name, isOdd)
	if !isVisible || len(name) > 200 || strings.HasPrefix(name, templates.GroupPrefix) {
		return fmt.Errorf("%.80q is not a valid name for %s; use up to 200 bytes of visible text that does not start with %s",
			name, noun, templates.GroupPrefix)
	}
	return nil
}

// Kind is how a credential is presented.
type Kind string

// The kinds. A secret of one kind is worth nothing as another.
const (
	Token   Kind = "token"
	Session Kind = "session"
	Link    Kind = "link"
)

// Credential is a secret that stands for a caller until it expires.
type Credential struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Caller
	CreatedBy string    `json:"created_by"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
	// OnlyMCP is set on an agent's token, which opens nothing else: with the API, it could approve its own requests.
	OnlyMCP bool `json:"mcp,omitempty"`
	// Secret is known only when the credential is made.
	Secret string `json:"token,omitempty"`
	Kind   Kind   `json:"-"`
	// Parent is the token that a session was made from.
	Parent string `json:"-"`
}

// Reach words what the credential is good for.
func (c Credential) Reach() string {
	if c.OnlyMCP {
		return c.Grants.String() + ", over MCP alone"
	}
	return c.Grants.String()
}

// Issue makes a credential with a new secret.
func Issue(kind Kind, caller Caller, createdBy string, now, expiry time.Time) Credential {
	id := strings.ToLower(rand.Text()[:10])
	return Credential{
		ID: id, Name: id, Kind: kind, Caller: caller, CreatedBy: createdBy, Secret: "sluice_" + strings.ToLower(rand.Text()+rand.Text()[:14]),
		CreatedAt: now.UTC().Truncate(time.Millisecond), ExpiresAt: expiry.UTC().Truncate(time.Millisecond),
	}
}

// Hash is what is stored of a secret. Secrets are 200 random bits, so a slow hash would add nothing.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
