package screen

import (
	"cmp"
	"strings"

	"sluice/engine/auth/access"
	"sluice/engine/projects"
)

// Serving prints where a server is, what it serves, and how to sign in.
func (s *Screen) Serving(url, link string, served []projects.Served) {
	s.Printf("Sluice is serving on %s\n\n", s.paint(bold, url))
	s.Projects(served)
	if link == "" {
		s.Printf("\nTo sign in another browser, run: sluice tokens link --url %s\n", url)
	} else {
		s.Printf("\nSign in with this link. It works once, within a day:\n\n  %s\n\n", s.paint(cyan, link))
	}
}

// Moved says where a project is now.
func (s *Screen) Moved(moved projects.Moved) {
	s.Printf("%s is now in %s, with its runs and secrets.\n", cmp.Or(moved.Name, "The project"), safe(moved.Folder))
}

// Projects prints a table of registered projects.
func (s *Screen) Projects(served []projects.Served) {
	if len(served) == 0 {
		s.Printf("No projects; sluice projects add PATH_OR_URL registers one.\n")
		return
	}
	rows := [][]string{s.heading("PROJECT", "BRANCH", "SEEN", "IN FORCE", "HOST ACCESS", "SOURCE")}
	for _, p := range served {
		hostAccess := "off"
		if p.HostAccess {
			hostAccess = "on"
		}
		rows = append(rows, []string{p.Name, safe(p.Branch), short(p.Commit), short(p.InForce), hostAccess, safe(cmp.Or(p.Folder, p.Path))})
	}
	s.table("", rows)
	warn := func(text string) { s.Printf("%s\n", s.paint(yellow, oneLine(text, 400))) }
	for _, p := range served {
		if p.Problem != "" {
			warn(p.Problem)
		}
		if p.Remote != nil && p.Remote.Problem != "" {
			warn(p.Name + " was last fetched at " + clock(p.Remote.FetchedAt) + ": " + p.Remote.Problem)
		}
		if p.Broken != nil {
			faulty := strings.Join(p.Faulty, ", ")
			broken := strings.Join(p.Broken, ", ")
			warn(p.Name + " has mistakes in " + faulty + "; so the last good version, if any, runs of " + broken)
		}
	}
}

// PushHook says how to have a remote tell a server of its pushes.
func (s *Screen) PushHook(address, secret string) {
	s.Printf("Add a webhook for pushes to the repository's settings. The secret is not shown again.\n\n")
	s.Printf("  URL     %s\n  Secret  %s\n", safe(address), secret)
}

// NewToken describes a token that has just been made.
func (s *Screen) NewToken(token access.Credential) {
	s.Printf("Token %s acts as %s, %s, until %s. It is not shown again.\n",
		safe(token.Name), safe(token.Person), token.Reach(), clock(token.ExpiresAt))
}

// Tokens prints a table of tokens.
func (s *Screen) Tokens(tokens []access.Credential) {
	if len(tokens) == 0 {
		s.Printf("No tokens.\n")
		return
	}
	rows := [][]string{s.heading("TOKEN", "NAME", "PERSON", "EXPIRES", "ROLE")}
	for _, token := range tokens {
		rows = append(rows, []string{token.ID, safe(token.Name), safe(token.Person), clock(token.ExpiresAt), token.Reach()})
	}
	s.table("", rows)
}
