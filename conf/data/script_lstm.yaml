_target_: lab.models.script_lstm.data.ScriptLSTMData # its keys come with the model
