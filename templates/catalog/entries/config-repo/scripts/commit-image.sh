# Usage: commit-image.sh REPOSITORY FOLDER
# Points every "image: NAME" line in the folder's YAML files at one image, and pushes that to the repository's default branch.
# The image is $INPUT_IMAGE, or else the one in the file image-reference. The output "previous" is the image that was there.
set -eu
repository=$1
folder=$2
image=${INPUT_IMAGE:-$(tr -d ' \r\n' < image-reference)}

fail() {
  echo "$1" >&2
  exit 1
}

printf '%s\n' "$image" | grep -Eqx '[A-Za-z0-9][A-Za-z0-9._:/@-]*' || fail "$image is not the name of an image."
# A tag can be moved, so a release is always named by its digest.
[ -n "${INPUT_IMAGE:-}" ] || printf '%s\n' "$image" | grep -Eq '@sha256:[0-9a-f]{64}$' || fail "$image has no digest."
name=$(printf '%s\n' "${image%@*}" | sed -E 's|:[^:/]*$||')
name_pattern=$(printf '%s\n' "$name" | sed 's/\./\\./g')
before="(image: *[\"']?)"
reference="($name_pattern(:[A-Za-z0-9._-]+)?(@sha256:[0-9a-f]+)?)"
after="([\"'[:space:]]|\$)"

config_git() {
  if [ -n "${CONFIG_TOKEN:-}" ]; then
    # The token stays out of the command line, where other users could see it.
    git -c credential.helper= -c 'credential.helper=!f() { echo username=sluice; echo "password=$CONFIG_TOKEN"; }; f' "$@"
  else
    git "$@"
  fi
}

clone=$(mktemp -d)
trap 'rm -rf "$clone"' EXIT
config_git clone --quiet --depth 1 -- "$repository" "$clone"
cd "$clone"

# Another environment may push at the same moment, so the edit is made again on the new tip.
for try in 1 2 3 4 5; do
  files=$(git -c core.quotePath=false grep -lE "$before$reference$after" -- "$folder/*.yaml" "$folder/*.yml") ||
    fail "No YAML file in $folder has a line \"image: $name\"."
  previous=$(git grep -hE "$before$reference$after" -- "$folder/*.yaml" "$folder/*.yml" | sed -En "1s#.*$before$reference$after.*#\\2#p")
  printf '%s\n' "$files" | while IFS= read -r file; do
    sed -E "s#$before$reference$after#\\1$image\\5#" "$file" > .git/edited
    cat .git/edited > "$file"
  done
  if git diff --quiet; then
    echo "$folder has $image already."
  else
    git -c user.name=Sluice -c user.email=sluice@localhost commit --quiet --all \
      --message "Deploy ${INPUT_IMAGE:-$SLUICE_RELEASE} to $SLUICE_ENVIRONMENT" --message "Image: $image
Sluice-Run: $SLUICE_RUN"
    if ! config_git push --quiet origin HEAD; then
      config_git fetch --quiet --depth 1 origin
      git reset --quiet --hard '@{upstream}'
      continue
    fi
    echo "Committed $image to $folder as $(git rev-parse --short HEAD), at try $try."
  fi
  echo "previous=$previous" >> "$SLUICE_OUTPUT"
  exit 0
done
fail "The configuration repository did not take the commit."
