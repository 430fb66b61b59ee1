package main

import (
	"encoding/json"
	"fmt"
	"strings"
)

const filesPerPackage = 50

// packageCheck reads every file of a package, as a linter would.
const packageCheck = "cat src/* | cksum"

// measureMonorepo measures runs in which nearly every package's check can be reused.
func (b bench) measureMonorepo() {
	small := b.monorepo(100)
	unchanged := small.warmed(small.run("ci"))
	afterEdit := func(measure func() sample) func() sample {
		return func() sample {
			small.shell("date +%N%s$$ >> packages/p7/src/f1.txt && git commit -qam edit")()
			return measure()
		}
	}
	rivals := []struct {
		name, program, goal string
		args                []string
	}{
		{name: "Turborepo", program: "turbo", goal: "1×", args: []string{"run", "check", "--no-daemon"}},
		{name: "go-task", program: "task", args: []string{"--silent", "--concurrency", "4"}},
	}
	for _, rival := range rivals {
		if isMissing(rival.program) {
			fmt.Printf("| 100 packages | not measured: %s is not on PATH | | | | |\n", rival.program)
			continue
		}
		// Turborepo would otherwise report its use, and look for a newer version.
		quiet := []string{"TURBO_TELEMETRY_DISABLED=1", "TURBO_NO_UPDATE_NOTIFIER=1", "DO_NOT_TRACK=1", "NPM_CONFIG_UPDATE_NOTIFIER=false"}
		theirs := small.warmed(small.command("env", append(append(quiet, rival.program), rival.args...)...))
		unchanged()
		b.compare("100 packages, nothing changed", rival.name, rival.goal, 3*b.rounds, unchanged, theirs)
		// Each must meet one change, and not also the one that was made for the other.
		ours := func() sample { unchanged(); return afterEdit(unchanged)() }
		b.compare("100 packages, one changed", rival.name, rival.goal, 3*b.rounds, ours, func() sample { theirs(); return afterEdit(theirs)() })
	}
	large := b.monorepo(1000)
	unchanged()
	b.compare("1,000 packages, nothing changed", "100 packages", "12×", b.rounds, large.warmed(large.run("ci")), unchanged)
}

// warmed makes two first measurements that do not count: one runs every check, and one brings git's indexes up to date.
func (b bench) warmed(measure func() sample) func() sample {
	measure()
	b.shell("sleep 1")()
	measure()
	return measure
}

// monorepo makes a repository in which each package depends on a shared library. It describes that to each of the three runners.
func (b bench) monorepo(packages int) bench {
	b = b.in(fmt.Sprint("monorepo", packages))
	var names []string
	tasks := ""
	locked := map[string]any{"": map[string]any{"name": "root", "workspaces": []string{"packages/*"}}}
	for i := range packages {
		name := fmt.Sprint("p", i)
		folder := "packages/" + name
		names = append(names, name)
		for file := range filesPerPackage - 1 {
			b.write(fmt.Sprintf("%s/src/f%d.txt", folder, file), strings.Repeat(fmt.Sprintln(name, file), 100))
		}
		b.write(folder+"/package.json", fmt.Sprintf(`{"name": %q, "version": "1.0.0", "scripts": {"check": %q}}`, name, packageCheck))
		locked[folder] = map[string]any{"name": name, "version": "1.0.0"}
		locked["node_modules/"+name] = map[string]any{"resolved": folder, "link": true}
		tasks += fmt.Sprintf("  %s: {dir: %s, sources: ['**/*', '../../lib/*'], cmds: [%q]}\n", name, folder, packageCheck)
	}
	list := strings.Join(names, ", ")
	lock, err := json.Marshal(map[string]any{"name": "root", "lockfileVersion": 3, "packages": locked})
	must(err)
	b.write("lib/shared.txt", "shared\n")
	b.write(".gitignore", ".turbo\n.task\nnode_modules\n")
	b.write("package.json", `{"name": "root", "packageManager": "npm@11.0.0", "workspaces": ["packages/*"]}`)
	b.write("package-lock.json", string(lock))
	b.write("turbo.json", `{"globalDependencies": ["lib/*"], "tasks": {"check": {}}}`)
	b.write("Taskfile.yml", "version: '3'\ntasks:\n  default: {deps: ["+list+"]}\n"+tasks)
	b.write(".sluice/workflows/ci.yaml", `nodes:
  check:
    matrix: {package: [`+list+`]}
    dir: packages/${{ matrix.package }}
    sources: ["packages/${{ matrix.package }}", lib]
    check: `+packageCheck+"\n")
	b.shell("git add -A && git commit -qm first")()
	return b
}
