# Files on Zenodo that a sample can name as `public`. `events` only sets the number of shards.
# A file without an md5 is checked against the one that Zenodo lists when it is fetched.

# LHC Olympics 2020 R&D data set, by Kasieczka, Nachman and Shih.
events_anomalydetection_v2.h5:
  {record: 6466204, md5: 629789d55813be3860781b084ae7f1de, events: 1100000, labelled: true}
events_anomalydetection_Z_XY_qqq.h5:
  {record: 6466204, md5: 54e123a86143b668f9cb76905152a124, events: 100000, labelled: true}
events_anomalydetection_v2.features.h5:
  {record: 6466204, md5: 271cf5e71fc756b2a8d2b32730689bdb, events: 1100000, labelled: true, features: official}
events_anomalydetection_Z_XY_qqq.features.h5:
  {record: 6466204, md5: 1e729f7dff225451182c28afaa4bb411, events: 100000, labelled: true, features: official}

# Extra QCD events in the signal region.
events_anomalydetection_qcd_extra_inneronly_4vecs_and_features.h5:
  {record: 8370758, md5: eecb8e30ef4efaa91e9530600370b54c, events: 612858}
events_anomalydetection_qcd_extra_inneronly_features.h5:
  {record: 8370758, md5: c3e2d0cbecaccf21dbc774dae0dcae68, events: 612858, features: official}

# The dijet paper's four further signals.
XtoYYprime.tar.gz:
  {record: 18983506, md5: c75e84491ff7dc3695bb0986d31211c7, events: 44673, member: events.h5, key: Particles}
XtoWRto3W.tar.gz:
  {record: 18983506, md5: cfb1058c63036d4384802d4a70554df1, events: 32801, member: events.h5, key: Particles}
ZpToTpTp.tar.gz:
  {record: 18983506, md5: 8035526a5c28fbe8041cbef40ce156c2, events: 32322, member: events.h5, key: Particles}
YtoHHto4T.tar.gz:
  {record: 18983506, md5: 68eddfa8f72ee62081171bb0c08d4114, events: 48079, member: events.h5, key: Particles}

# LHC Olympics black boxes.
events_LHCO2020_BlackBox1.h5: {record: 4536624, md5: 847be306afd923a4ba30543070113627, events: 1000000}
events_LHCO2020_BlackBox1.masterkey: {record: 4536624, md5: c5d9b1e75ce26fd820c1c99dfc874e92, events: 1000000}
events_LHCO2020_BlackBox2.h5: {record: 4536624, md5: 2e5dce598238789938cb31e9cd3e7a46, events: 1000000}
events_LHCO2020_BlackBox3.h5: {record: 4536624, md5: ffc53e0c0b42e0f2c752ce48db74ce27, events: 1000000}
events_LHCO2020_BlackBox3.masterkey: {record: 4536624, md5: 51e275f122eb48b10ccc2c858dda358e, events: 1000000}
events_LHCO2020_backgroundMC_Pythia.h5: {record: 4536624, md5: f9ebde2e7739465902234ae73ec045e8, events: 1000000}

# The semi-supervised paper's dilepton tables. They hold only preselected events.
bkg_pythia_sanitised_features.h5: {record: 5126747, events: 1030000, has_xsec: true}
fcnc_pythia_sanitised_features.h5: {record: 5126747, events: 500000, has_xsec: true}
wohg_hq1000_pythia_sanitised_features.h5: {record: 5126747, events: 500000, has_xsec: true}
wohg_hq1400_pythia_sanitised_features.h5: {record: 5126747, events: 500000, has_xsec: true}
