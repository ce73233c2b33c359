_target_: lab.models.char2vec.data.Char2VecData # its keys come with the model
