_target_: speakers.SpokenWords
path: ???
