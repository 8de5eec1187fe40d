#!/usr/bin/env bash
# Fills a fresh Gitea at $1 with what the vision flows look at. A second run changes nothing.
set -euo pipefail
api=$1/api/v1
repo=repos/ada/teapot

send() {
  curl --fail --silent --show-error --noproxy '*' --output /dev/null --request "$1" "$api/$2" \
    --header "Authorization: token $GITEA_TOKEN" --header 'Content-Type: application/json' ${3:+--data "$3"}
}

send GET $repo 2>/dev/null && exit
send PATCH user/settings '{"full_name": "Ada Kiln", "location": "Stoke-on-Trent"}'
send POST orgs '{"username": "potters", "description": "Makers of fine stoneware"}'
send POST user/repos '{"name": "teapot", "description": "Short and stout", "auto_init": true, "default_branch": "main"}'
for n in {1..12}; do send POST "$repo/contents/part-$n.txt" '{"content": "dGVh", "message": "Glaze the handle"}'; done
for name in Ceramics Design Firing Glaze Handle Kiln Lid Packing Spout; do
  send POST $repo/labels "{\"name\": \"$name\", \"color\": \"#1d76db\"}"
done
send POST $repo/milestones '{"title": "Spring fair", "description": "Forty pots by April"}'
send POST $repo/releases '{"tag_name": "v2.4", "name": "Blue edition", "body": "A wider spout"}'
while IFS='|' read -r title body; do send POST $repo/issues "{\"title\": \"$title\", \"body\": \"$body\"}"; done <<'ISSUES'
The spout drips|It leaves rings on the table
Order 4821 came cracked|Refund 36 pounds
The lid rattles|Seen in batch 907
Add a strainer|Loose leaves get through
The glaze is uneven|Mostly near the foot
Print a care card|Nobody knows how to wash it
The box is too tight|Handles snap in the post
ISSUES
