package clone

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/engine/git"
	"sluice/engine/workspace/files"
	"sluice/lazy"
)

// A step in the sandbox can read the clone's settings, so those are only the user's that cannot hold a key.
var (
	harmlessSetting = lazy.Regexp(`^(core\.(autocrlf|eol|symlinks|filemode|ignorecase|precomposeunicode|abbrev)|user\.(name|email)|` +
		`remote\..+\.(fetch|promisor|partialclonefilter)|branch\..+\.merge|filter\.lfs\..+)$`)
	addressSetting = lazy.Regexp(`^(remote\..+\.(url|pushurl)|branch\..+\.remote|submodule\..+\.url|lfs\.url)$`)
	// hostSetting matches the further settings that a step outside the sandbox gets.
	hostSetting = lazy.Regexp(`^((filter|diff|merge|credential|gpg|protocol|url|http)\..+|` +
		`core\.sshcommand|user\.signingkey|(commit|tag)\.gpgsign)$`)
)

const sha256Length = 64

// ownSettings returns what the clone's settings file holds.
func (c Clone) ownSettings(refs git.Refs, settings []git.Setting) []git.Setting {
	own := []git.Setting{{Name: "core.repositoryformatversion", Value: "0"}}
	add := func(name, value string) { own = append(own, git.Setting{Name: name, Value: value}) }
	add("core.bare", "false")
	if len(c.Slot.Clone.Staged) == sha256Length {
		own[0].Value = "1"
		add("extensions.objectformat", "sha256")
	}
	// What the user's settings include for their checkout's path does not hold at the workspace's.
	dependsOnPath := slices.ContainsFunc(settings, func(s git.Setting) bool { return strings.HasPrefix(s.Name, "includeif.") })
	for _, setting := range settings {
		isIdentity := dependsOnPath && strings.HasPrefix(setting.Name, "user.")
		switch {
		case !setting.IsLocal && !isIdentity:
		case harmlessSetting().MatchString(setting.Name):
			add(setting.Name, setting.Value)
		case addressSetting().MatchString(setting.Name):
			add(setting.Name, c.address(setting))
		}
	}
	if !c.Own.IsMirror() {
		return own
	}
	if branch := c.Slot.Clone.Branch; refs[git.Tracking("origin", branch)].ID != "" {
		add("branch."+branch+".remote", "origin")
		add("branch."+branch+".merge", branches+branch)
	}
	add("filter.lfs.process", "git-lfs filter-process")
	return own
}

// address returns an address without its login. A remote's path that leads from the user's checkout becomes absolute.
func (c Clone) address(setting git.Setting) string {
	isRelative := strings.HasPrefix(setting.Name, "remote.") && strings.HasPrefix(setting.Value, ".")
	if isRelative && c.Own.Source != nil {
		return filepath.Join(c.Own.Source.WorkTree, setting.Value)
	}
	return git.WithoutLogin(setting.Value)
}

func (c Clone) hostSettingsFile() string { return c.Slot.Data("host.gitconfig") }

// writeHostSettings keeps the repository's filters, helpers and signing outside the workspace.
func (c Clone) writeHostSettings(settings []git.Setting) error {
	var kept []git.Setting
	for _, setting := range settings {
		section, subsection, key := setting.Parts()
		holdsLogin := key == "extraheader" || git.WithoutLogin(subsection) != subsection
		isSkipped := section == "filter" && (subsection == "lfs" || slices.Contains(c.Slot.Holder.SkippedFilters, subsection))
		if !setting.IsLocal || !hostSetting().MatchString(setting.Name) || holdsLogin || isSkipped {
			continue
		}
		// A filter such as git-crypt looks for its key in the repository.
		isCommand := section == "filter" && key != "required" || key == "textconv"
		if isCommand && c.Own.Source != nil {
			gitDir := strings.ReplaceAll(c.Own.Source.GitDir, "'", `'\''`)
			setting.Value = "export GIT_DIR='" + gitDir + "'; " + setting.Value
		}
		kept = append(kept, setting)
	}
	if err := os.RemoveAll(c.hostSettingsFile()); err != nil {
		return err
	}
	return writeText(c.hostSettingsFile(), git.FormatSettings(kept))
}

// HostVariables returns the variables that give those settings to the git of a step outside the sandbox.
func (c Clone) HostVariables() []string {
	if !files.Exists(c.hostSettingsFile()) {
		return nil
	}
	return []string{
		"GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=includeIf.gitdir:" + c.gitDir() + ".path",
		"GIT_CONFIG_VALUE_0=" + c.hostSettingsFile(),
	}
}

// Filters lists the content filters that some settings define, but for that of Git LFS.
func Filters(settings []git.Setting) (names []string) {
	for _, setting := range settings {
		if section, name, _ := setting.Parts(); section == "filter" && name != "lfs" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
