"""One made-up journey of three movers, written as each device or program would write it."""

import pandas as pd
import pytest

START = pd.Timestamp("2022-02-14 10:59:00")
TICKS = range(12)


def fix(k, n):
    t = START + n * pd.Timedelta("20s")
    lon, lat, x, y = -78.45 + k / 100 + n / 1e4, -1.5 + n / 1e4, 300.5 + 90 * k + n, 400.25 + n
    times = {"t": t, "local": t - pd.Timedelta("5h"), "unix": t.value // 10**9, "s": n / 25}
    times["excel"] = (t - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D")
    places = {"lon": lon, "lat": lat, "west": -lon, "south": -lat, "x": x, "y": y, "off": x + 7}
    return {"k": k, "id": 7001 + k, "n": n, "row": 3 * n + k + 1} | times | places


def assert_journey(fixes, n_movers, time, axes):
    expected = pd.DataFrame(fix(k, n) for k in range(n_movers) for n in TICKS)
    assert fixes["trajectory"].cat.codes.tolist() == expected["k"].tolist()
    assert fixes["time"].tolist() == expected[time].tolist()
    assert fixes.iloc[:, 2:].to_numpy() == pytest.approx(expected[axes].to_numpy())


# The movers in a file, its header, a row, and any keywords.
ON_THE_GLOBE = {
    "Lotek, web": (
        3,
        "Device Name,Device ID,Date & Time [GMT],Date & Time [Local],Latitude,Longitude,Fix Status",
        "Elk {k},{id},{t:%m/%d/%Y %I:%M:%S %p},{local:%m/%d/%Y %I:%M:%S %p},{lat},{lon},3-D Fix",
    ),
    "Lotek, day numbers": (
        3,
        " Device ID,     Date & Time [GMT],   Date & Time [Local],    Latitude,   Longitude",
        "     {id}, {excel:.8f}, 44606.2, {lat:11.6f}, {lon:11.6f}",
        {"time_format": "excel"},
    ),
    "Lotek, PinPoint": (
        1,
        "Index  Status Sats RTC-date RTC-time FIX-date FIX-time Delta(s) Latitude Longitude",
        "{n:5}  Valid  5/7  {t:%y/%m/%d %T} {t:%y/%m/%d %T}.000 0.5 {lat} {lon}",
        {"time": "FIX-time", "time_format": "%y/%m/%d"},
    ),
    "Vectronic, GPS Plus": (
        3,
        "No;CollarID;UTC_Date;UTC_Time;LMT_Date;LMT_Time;Origin;SCTS_Date;SCTS_Time;ECEF_X [m];"
        "ECEF_Y [m];ECEF_Z [m];Latitude [°];Longitude [°];Height [m];AnimalID;Easting;Northing",
        "{row};{id};{t:%d.%m.%Y;%T};{local:%d.%m.%Y;%T};Collar;15.02.2022;01:00:00;1276000;"
        "-6246000;-165000;{lat};{lon};9;N/A;783000;9834000",
    ),
    "Vectronic, Inventa": (
        3,
        "Collar ID;Acq. Time [UTC];Acq. Time [LMT];SCTS [UTC];Latitude[deg];Longitude[deg]",
        "{id};{t};{local};2022-02-15 01:00:00;{lat};{lon}",
    ),
    "Vectronic, API": (
        3,
        "idPosition,idCollar,acquisitionTime,scts,ecefX,ecefY,ecefZ,latitude,longitude",
        "{row},{id},{t:%FT%T},2022-02-15T01:00:00,1276000,-6246000,-165000,{lat},{lon}",
    ),
    "e-obs": (
        3,
        "key-bin-checksum,tag-serial-number,start-timestamp,longitude,latitude,"
        "height-above-ellipsoid,type-of-fix,used-time-to-get-fix,timestamp-of-fix",
        "{row},{id},2022-02-14 10:00:00.000,{lon},{lat},9,3,12,{t}.000",
        {"time": "timestamp-of-fix"},
    ),
    "Ornitela": (
        3,
        "device_id,UTC_datetime,UTC_date,UTC_time,datatype,satcount,Latitude,Longitude,"
        "MSL_altitude_m,mag_x,mag_y,mag_z,acc_x,acc_y,acc_z,UTC_timestamp,milliseconds,",
        "{id},{t},{t:%F,%T},GPS,7,{lat},{lon},9,1,2,3,4,5,6,{t}.000,0,\n"
        + "{id},{t},{t:%F,%T},SENSORS,,,,,1,2,3,4,5,6,{t}.050,50,\n" * 3,
    ),
    "Movebank, with other sensors": (
        3,
        "event-id,visible,timestamp,location-long,location-lat,sensor-type,tag-local-identifier,"
        "individual-local-identifier,study-name",
        "{row},true,{t}.000,{lon},{lat},gps,{id},Bird {k},Storks\n"
        + "{row},true,{t}.500,,,acceleration,{id},Bird {k},Storks\n" * 2,
    ),
    "CatLog": (
        1,
        "--------\nName:CatLog\n--------\nDate, Time, Latitude, Longitude, Altitude, Satellites",
        "{t:%m/%d/%Y, %T}, {lat}, {lon}, 9.5, {n}",
    ),
    "i-gotU": (
        1,
        "Date, Time, Latitude, Longitude, Altitude, Speed, Course, Type, Distance, Essential",
        "{t:%Y/%m/%d, %T}, {lat}, {lon}, 9.5, 1800, 45, -2, 10.2, 1",
    ),
    "Columbus": (
        1,
        "INDEX,TAG,DATE,TIME,LATITUDE N/S,LONGITUDE E/W,HEIGHT,SPEED,HEADING",
        "{n}\0\0,T,{t:%y%m%d,%H%M%S},{south:09.6f}S,{west:010.6f}W,9\0\0,1,45",
        {"time": ["DATE", "TIME"], "time_format": "%y%m%d"},
    ),
    "Qstarz": (
        1,
        "INDEX,RCR,UTC DATE,UTC TIME,LOCAL DATE,LOCAL TIME,MS,VALID,LATITUDE,N/S,LONGITUDE,E/W",
        "{n},T,{t:%Y/%m/%d,%T},{local:%Y/%m/%d,%T},0,FIXED,{south},S,{west},W",
    ),
    "Telonics": (
        1,
        "Telonics Data Report\nCTN,700001A\n\n"
        "Acquisition Time,Acquisition Start Time,GPS Fix Time,GPS Latitude,GPS Longitude",
        "{t:%Y.%m.%d %T},{t:%Y.%m.%d %T},{t:%Y.%m.%d %T},{lat},{lon}",
        {"time": "GPS Fix Time"},
    ),
    "Wildlife Computers": (
        3,
        "DeployID,Ptt,Instrument,Date,Type,Quality,Latitude,Longitude,Error radius",
        "Seal {k},{id},Mk10,{t:%T %d-%b-%Y},Argos,B,{lat},{lon},900",
    ),
    "Danish AIS": (
        3,
        "# Timestamp,Type of mobile,MMSI,Latitude,Longitude,Navigational status,IMO,Name,ETA,A,B",
        "{t:%d/%m/%Y %T},Class A,21900{id},{lat},{lon},Under way,Unknown,,15/02/2022 06:00:00,,",
    ),
    "US AIS": (
        3,
        "mmsi,base_date_time,longitude,latitude,sog,cog,heading,vessel_name,imo,call_sign",
        "36700{id},{t},{lon},{lat},1.5,45,511,TUG,IMO0000000,",
    ),
    "GTFS-realtime": (
        3,
        "feed_timestamp,id,trip_id,start_time,start_date,route_id,latitude,longitude,timestamp,"
        "vehicle_id,vehicle_label",
        "1644836000,{row},{n},10:30:00,20220214,7,{lat},{lon},{unix},,Bus {k}",
    ),
    "OpenSky": (
        3,
        "time,icao24,lat,lon,velocity,callsign,lastposupdate",
        "{unix},4b1e{k}0,{lat},{lon},9,SWR1  ,{unix}.0",
    ),
}
ON_A_PLANE = {
    "AnimalTA, detailed": (3, "Frame;Time;Arena;Ind;X;Y", "{n};{s};0;Ind{k};{x};{y}", "s"),
    "TRex": (
        1,
        "frame,SPEED#wcentroid (cm/s),VX (cm/s),VY (cm/s),X (cm),X#wcentroid (cm),Y (cm),"
        "Y#wcentroid (cm),midline_x,midline_y,missing,time,timestamp",
        "{n},1,1,1,{x},{off},{y},{off},1,2,0,{s},{n}0000",
        "s",
        {"time": "time"},
    ),
    "NGSIM": (
        3,
        "Vehicle_ID,Frame_ID,Total_Frames,Global_Time,Local_X,Local_Y,Global_X,Global_Y,Lane_ID",
        "{id},{n},12,{unix}000,{x},{y},6451137.6,1873344.9,2",
        "n",
    ),
    "highD": (
        3,
        "frame,id,x,y,width,height,xVelocity,yVelocity,precedingId,laneId",
        "{n},{id},{x},{y},4.8,2.1,30,0,0,5",
        "n",
    ),
    "inD": (
        3,
        "recordingId,trackId,frame,trackLifetime,xCenter,yCenter,heading,xVelocity,yVelocity,"
        "lonVelocity,latVelocity,lonAcceleration,latAcceleration",
        "7,{k},{n},{n},{x},{y},45,1,1,1.5,0.1,0.2,0.3",
        "n",
    ),
    "SUMO, as CSV": (
        3,
        "timestep_time;vehicle_angle;vehicle_id;vehicle_lane;vehicle_pos;vehicle_x;vehicle_y",
        "{s};90.00;veh{k};e_0;5.10;{x};{y}",
        "s",
    ),
    "TrackMate": (
        3,
        "LABEL,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_T,FRAME\nLabel,Spot ID,Track ID,X,Y,T,"
        "Frame\nLabel,Spot ID,Track ID,X,Y,T,Frame\n,,,(micron),(micron),(sec),",
        "ID{row},{row},{k},{x},{y},{s},{n}",
        "s",
    ),
    "American football": (
        3,
        "gameId,playId,nflId,displayName,frameId,time,jerseyNumber,club,x,y",
        "2022,56,{id},Player {k},{n},{t},{k},BUF,{x},{y}",
        "t",
        {"trajectory": "nflId"},
    ),
}
# The header's rows as a start and a part for each mover, and a row likewise.
WIDE = {
    "idtracker.ai": ([("time", ",x{k},y{k}")], ("{s}", ",{x},{y}"), "s"),
    "AnimalTA": (
        [("Frame;Time", ";X_Arena0_Ind{k};Y_Arena0_Ind{k}")],
        ("{n};{s}", ";{x};{y}"),
        "s",
    ),
    "AnimalTA, head and tail": (
        [("Frame;Time", ";X_Ind{k}_Head;Y_Ind{k}_Head;X_Ind{k}_Tail;Y_Ind{k}_Tail")],
        ("{n};{s}", ";{x};{y};{off};{off}"),
        "s",
        {"keypoint": "Head"},
    ),
    "DeepLabCut": (
        [
            ("scorer", ",DLC_resnet50" * 6),
            ("individuals", ",mouse{k}" * 6),
            ("bodyparts", ",snout" * 3 + ",spine1" * 3),
            ("coords", ",x,y,likelihood" * 2),
        ],
        ("{n}", ",{x},{y},0.99,{off},{off},0.9"),
        "n",
        {"keypoint": "snout"},
    ),
    "Metrica": (
        [(",,", ",Home,"), (",,", ",{k},"), ("Period,Frame,Time [s]", ",Player{k},")],
        ("1,{n},{s}", ",{x},{y}"),
        "s",
    ),
    "kloppy": (
        [("period_id,timestamp,frame_id,ball_state", ",p{k}_x,p{k}_y,p{k}_d,p{k}_s")],
        ("1,0 days 00:00:{s:09.6f},{n},alive", ",{x},{y},,"),
        "s",
    ),
}


def long_text(n_movers, header, row):
    return "\n".join([header, *(row.format(**fix(k, n)) for n in TICKS for k in range(n_movers))])


@pytest.mark.parametrize("name", ON_THE_GLOBE)
def test_on_the_globe(read_text, name):
    n_movers, header, row, *keywords = ON_THE_GLOBE[name]
    fixes = read_text(long_text(n_movers, header, row), **dict(*keywords))
    assert_journey(fixes, n_movers, "t", ["lon", "lat"])


@pytest.mark.parametrize("name", ON_A_PLANE)
def test_on_a_plane(read_text, name):
    n_movers, header, row, time, *keywords = ON_A_PLANE[name]
    fixes = read_text(long_text(n_movers, header, row), **dict(*keywords))
    assert_journey(fixes, n_movers, time, ["x", "y"])


@pytest.mark.parametrize("name", WIDE)
def test_wide(read_text, name):
    header, row, time, *keywords = WIDE[name]
    lines = [
        start.format(**fix(0, n)) + "".join(part.format(**fix(k, n)) for k in range(3))
        for (start, part), n in [*((line, 0) for line in header), *((row, n) for n in TICKS)]
    ]
    assert_journey(read_text("\n".join(lines), **dict(*keywords)), 3, time, ["x", "y"])


def test_garmins_gpx_with_several_tracks_and_segments(read_text):
    point = (
        '<trkpt lat="{lat}" lon="{lon}"><ele>9</ele><time>{t:%FT%TZ}</time><extensions>'
        "<g:TrackPointExtension><g:hr>90</g:hr></g:TrackPointExtension></extensions></trkpt>"
    )
    text = (
        '<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/1" xmlns:g="g">'
        "<metadata><time>2022-03-01T00:00:00Z</time></metadata>"
        '<wpt lat="1" lon="2"><time>2022-01-01T00:00:00Z</time><name>Hut</name></wpt>'
    )
    for k in range(3):  # Devices give their tracks one and the same name.
        points = [point.format(**fix(k, n)) for n in TICKS]
        points.insert(5, "</trkseg><trkseg>")
        text += f"<trk><name>ACTIVE LOG</name><trkseg>{''.join(points)}</trkseg></trk>"
    assert_journey(read_text(text + "</gpx>", "a.gpx"), 3, "t", ["lon", "lat"])
