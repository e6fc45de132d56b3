"""`pigzoo.frames`: cutting frames out of video for labelling."""

import logging
from pathlib import Path

from ..data.frames import Cut, cut_video
from ..data.write import unique_names
from ..errors import PigzooError, require
from ..files import output_folder
from ..media.sources import VIDEO_SUFFIXES, as_list, files_in
from ..media.video import Video
from .options import takes
from .options.data import FramesOptions

log = logging.getLogger(__name__)


@takes(FramesOptions)
def frames(options: FramesOptions) -> Cut:
    """Save a frame every so many seconds, named after its video and its time."""
    cut = Cut(output_folder(options.out, "frames"))
    found = [file for source in as_list(options.videos) for file in files_in(source, VIDEO_SUFFIXES)]
    files = list(dict.fromkeys(found))
    for file, name in zip(files, unique_names(files), strict=True):
        try:
            with Video(file) as video:
                cut_video(video, Path(name).stem, options.every, options.keep_all, cut)
            require(not video.fault, f"{file}: {video.fault}")
        except PigzooError as error:
            log.warning(error)
            cut.failed.append(str(error))
    return cut
