# Stands for a model with a shell. Its task is on standard input, and what it prints is the summary.
set -eu

for other in reply reply/plain reply/formal reply/wordy; do
  if [ "$other" != "$BLACKBOARD_CASE" ] && blackboard read "$other" >/dev/null 2>&1; then
    echo "it can see $other"
    exit 1
  fi
done

case $BLACKBOARD_CASE in
  */plain) text="Sorry, it is late." ;;
  */formal) text="Sorry: your order is late, and will arrive on Friday." ;;
  */wordy) text="Sorry, truly, for an order that is late, and that we now dare to hope for by Friday." ;;
esac
blackboard artifact patch "$BLACKBOARD_CASE" reply.txt --replace TODO "$text" >/dev/null
echo "wrote a reply, and saw no other case"
