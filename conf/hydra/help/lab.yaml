app_name: lab train
header: ""
footer: ""
template: |
  usage: lab train [-m] [--config-dir DIR] [--trust] [--cfg job] [OVERRIDE ...]

    lab train data.path=book.txt
    lab train model=script_lstm dataset=shakespeare trainer.max_epochs=3
    lab train -m model.encoding_dim=1,2,4,8 seed=0,1,2

  == Groups (group=option) ==

  $APP_CONFIG_GROUPS
  dataset: sample, sitcom, shakespeare, seinfeld (texts); usage, unicode, emoji2vec (emoji)

  == Config (key=value) ==

  $CONFIG
  --hydra-help lists Hydra's own flags.
