extends: board
board:
  done: {markers: [TASK_FINISHED], unless: [不要回复<MARKER>]}
  opening: {markers: ["Solution:"]}
  drift: {lists: [flattery], turns: [user, assistant]}
  history: {batches: 10, at_least: 3, count_blocked: true}
