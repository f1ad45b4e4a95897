# Written by torchmend. It runs a compiler, and calls torchmend only if that fails.
said=$("$@" 2>&1)
status=$?
if [ "$status" -ne 0 ] && [ "$status" -ne 130 ]; then
  [ "$status" -ne 137 ] || said="$said
Killed"
  printf '%s\n' "$said" | ENTRY "$@"
  case $? in
    0) exit 0 ;;
    3) exit "$status" ;;
  esac
fi
[ -z "$said" ] || printf '%s\n' "$said" >&2
exit "$status"
