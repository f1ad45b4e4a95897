#!/bin/sh
# Written by torchmend. As make's SHELL, it puts the launcher before each line that compiles with
# nvcc. The launcher moves the output to stderr, so a line that redirects it is left alone.
shell=$(command -v bash || echo /bin/sh)
for line; do :; done
case ${line%%[ 	]*} in
  nvcc | */nvcc)
    case $line in
      *[\>\|]*) ;;
      *" -c "* | *" -o "*) exec "$shell" -c "sh ${0%/*}/launcher.sh $line" ;;
    esac
esac
exec "$shell" "$@"
