package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sluice/engine/doctor"
	"sluice/engine/retention"
	"sluice/engine/secrets"
	"sluice/templates"
)

// Health prints what a project's runs have to work with.
func (s *Screen) Health(h *doctor.Health) {
	var rows [][]string
	row := func(status, name, text string) {
		rows = append(rows, []string{sign(s, status) + " " + safe(name), oneLine(text, 400)})
	}
	if h.GitProblem != "" {
		row("failed", "git", h.GitProblem)
	}
	if h.LFSProblem != "" {
		row("failed", "git-lfs", h.LFSProblem)
	}
	for _, problem := range h.EquipmentProblems {
		row("failed", "programs", problem)
	}
	if h.NoSandbox != "" {
		row("needs_human", "sandbox", "none, so each step that needs one asks: "+h.NoSandbox)
	} else {
		row("succeeded", "sandbox", h.Sandbox)
	}
	if h.SandboxProblem != "" {
		row("needs_human", "namespaces", h.SandboxProblem)
	}
	if h.NoHostAccess != "" {
		row("pending", "host access", h.NoHostAccess)
	}
	for _, role := range h.Roles {
		switch {
		case role.Runtime == "":
			row("pending", role.Role, role.Problem)
		case role.Problem != "":
			row("failed", role.Role, role.Problem)
		default:
			row("succeeded", role.Role, roleDetail(role))
		}
	}
	if len(h.MissingSecrets) > 0 {
		row("failed", "secrets", "no value for "+strings.Join(h.MissingSecrets, ", ")+"; sluice secrets set NAME stores one")
	}
	row("pending", "today", spent(h.Today))
	if h.Budget != nil {
		row("pending", "budget", h.Budget.Text)
	}
	for _, quota := range h.Quotas {
		row("pending", "quota", fmt.Sprintf("%s: %.0f%% used, until %s", quota.Provider, quota.Percent, clock(quota.ResetsAt)))
	}
	s.table("", rows)
}

func roleDetail(role doctor.RoleHealth) string {
	var supports []string
	add := func(isSupported bool, name string) {
		if isSupported {
			supports = append(supports, name)
		}
	}
	add(role.Tools, "tools")
	add(role.Commands, "command lists")
	add(role.Schema, "answer schemas")
	add(role.Cost, "cost in dollars")
	parts := []string{
		strings.TrimSpace(string(role.Runtime) + " " + role.Version),
		role.Description,
		"supports " + cmp.Or(strings.Join(supports, ", "), "plain answers"),
	}
	if role.Model != "" {
		parts[0] += ", model " + role.Model
	}
	if role.SignIn != "" {
		parts = append(parts, "signs in with "+role.SignIn)
	} else if !slices.Contains([]templates.Runtime{templates.RuntimeCommand, templates.RuntimeHTTP, templates.RuntimeACP}, role.Runtime) {
		parts = append(parts, "no sign-in was found")
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// Secrets lists secrets.
func (s *Screen) Secrets(all []secrets.Secret) {
	if len(all) == 0 {
		s.Printf("The project has no secrets. sluice secrets set NAME stores one.\n")
		return
	}
	rows := [][]string{s.heading("NAME", "FROM")}
	for _, secret := range all {
		from := "SLUICE_SECRET_" + secret.Name
		if secret.Source == secrets.SourceCommand {
			from = "its command"
		} else if secret.SetBy != "" {
			from = secret.SetBy + ", " + clock(secret.SetAt)
		}
		rows = append(rows, []string{safe(secret.Name), safe(from), s.paint(red, secret.Problem)})
	}
	s.table("", rows)
}

// Reclaimed lists what was removed, or would be.
func (s *Screen) Reclaimed(all []retention.Reclaimed, dryRun bool) {
	var rows [][]string
	counts := map[string]int{}
	for _, r := range all {
		switch {
		case r.Problem != "":
			rows = append(rows, []string{sign(s, "failed") + " " + r.Run, safe(r.Workflow), oneLine(r.Problem, 300)})
			continue
		case r.Ref != "":
			rows = append(rows, []string{sign(s, "succeeded") + " " + r.Run, safe(r.Workflow), "sluice checkout gets its files"})
		}
		counts[r.What]++
	}
	s.table("", rows)
	verb := "Removed"
	if dryRun {
		verb = "Would remove"
	}
	s.Printf("%s %s", verb, Count(counts["workspace"], "workspace"))
	if counts["logs"] > 0 {
		s.Printf(", and the logs and artifacts of %s", Count(counts["logs"], "run"))
	}
	if counts["run"] > 0 {
		s.Printf(", and all of %s", Count(counts["run"], "run"))
	}
	s.Printf(".\n")
}
