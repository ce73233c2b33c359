_target_: lab.models.emoji2vec.data.Emoji2VecData # its keys come with the model
